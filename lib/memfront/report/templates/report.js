// Conveniences only: every page lists everything without this script.
const menu = document.querySelector("nav details") ?? document.createElement("details");
addEventListener("click", (event) => {
  if (!menu.contains(event.target)) menu.open = false;
  const link = event.target.closest("a.to-code");
  if (link) document.getElementById(link.hash.slice(1)).closest("details").open = true;
});
addEventListener("focusin", (event) => {
  if (!menu.contains(event.target)) menu.open = false;
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && menu.open) {
    menu.open = false;
    menu.firstElementChild.focus();
  }
});

const overflowing = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.classList.toggle("more", target.scrollWidth > target.clientWidth + 1);
  }
});
document.querySelectorAll("div.scroll").forEach((box) => overflowing.observe(box));

const form = document.getElementById("filters");
if (form) {
  const rows = [...document.querySelectorAll(".listed tbody tr")];
  const filter = () => {
    const { q, ...chosen } = Object.fromEntries(new FormData(form));
    const words = q.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = `${row.textContent} ${row.dataset.id} ${row.dataset.words}`.toLowerCase();
      const fits = ([name, value]) => !value || row.dataset[name].split(" ").includes(value);
      row.hidden = !(words.every((w) => text.includes(w)) && Object.entries(chosen).every(fits));
    }
    for (const section of document.querySelectorAll(".listed")) {
      section.hidden = !section.querySelector("tbody tr:not([hidden])");
    }
    const shown = rows.filter((row) => !row.hidden).length;
    form.querySelector("output").value = `${shown} of ${rows.length} rows`;
  };
  for (const [name, value] of new URLSearchParams(location.search)) {
    const field = form.elements.namedItem(name);
    if (field) field.value = value;
  }
  form.addEventListener("input", () => {
    filter();
    const set = [...new FormData(form)].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(set)}`);  // so that Back returns to it
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  form.hidden = false;
  filter();
}
