"use strict";
// Text reaches the page as text nodes alone. Problems are drawn a batch at a time.
const BATCH = 25;
const MARKS = {
  correct: "✓ correct", wrong: "✗ wrong", no_answer: "no answer", cut_off: "cut off", unjudged: "? no verdict",
  missing: "missing",
};
const byId = (id) => document.getElementById(id);
const form = byId("filters");
const { problems, turns } = JSON.parse(byId("data").textContent);
const heading = (problem) => `${problem.task}, problem ${problem.problem}`;
let matching = [];
let search = null; // a pattern, if something is searched for

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(Object.assign(document.createElement(tag), { className }));
  (search ? text.split(search) : [text]).forEach((part, index) =>
    element.append(index % 2 ? Object.assign(document.createElement("mark"), { textContent: part }) : part));
  return element;
}

// Whether `one` and `other`, two strategies or two models, get a problem right unequally often.
function differ(replies, side, one, other) {
  const fixed = side === "model" ? "strategy" : "model";
  const share = ({ model, strategy }) => {
    const own = replies.filter((reply) => reply.model === model && reply.strategy === strategy);
    return own.filter((reply) => reply.status === "correct").length / own.length;
  };
  const rivals = replies.filter((reply) => other === "*" || reply[side] === other);
  return replies.some((a) => (!one || a[side] === one) && rivals.some((b) => b[fixed] === a[fixed] && share(b) !== share(a)));
}

function filter() {
  const asked = Object.fromEntries(new FormData(form));
  const words = asked.search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  search = words ? new RegExp(`(${words})`, "iu") : null;
  const found = (texts) => !search || texts.some((text) => search.test(text ?? ""));
  const sides = [["strategy", asked.strategy, asked.against], ["model", asked.model, asked.rival]];
  matching = problems.flatMap((problem) => {
    const replies = problem.replies.filter((reply) =>
      sides.every(([side, one, other]) => !one || other === "*" || [one, other].includes(reply[side])));
    const fits = (reply) =>
      sides.every(([side, one]) => !one || reply[side] === one) &&
      (!asked.status || reply.status === asked.status) && (!asked.disputed || reply.disputed) &&
      found([heading(problem), problem.question, problem.expected, ...problem.aliases,
        reply.strategy, reply.text, reply.reason, turns[reply.chat.at(-1)]?.[1]]);
    const kept = (!asked.task || problem.task === asked.task) && replies.some(fits) &&
      sides.every(([side, one, other]) => !other || differ(replies, side, one, other));
    return kept ? [{ ...problem, replies }] : [];
  });
  byId("count").textContent = `${matching.length} of ${problems.length} problems`;
  byId("problems").replaceChildren();
  showMore();
}

function showMore() {
  const shown = byId("problems").childElementCount;
  for (const problem of matching.slice(shown, shown + BATCH)) {
    const section = Object.assign(add(byId("problems"), "section", "", "problem"), { tabIndex: -1 });
    add(section, "h3", heading(problem));
    if (problem.question) add(section, "pre", problem.question);
    const aliases = problem.aliases.length ? ` (or ${problem.aliases.join("; ")})` : "";
    if (problem.expected) labelled(section, "Key", problem.expected + aliases);
    const side = add(section, "div", "", "side");
    const sampled = problem.replies.some((reply) => reply.sample > 0);
    for (const reply of problem.replies) draw(add(side, "article", "", `reply ${reply.status}`), reply, sampled);
  }
  byId("more").hidden = shown + BATCH >= matching.length;
  return byId("problems").children[shown];
}

function labelled(parent, label, text) {
  add(parent, "div", label, "label");
  add(parent, "pre", text);
}

function folded(parent, label, text) {
  const details = add(parent, "details");
  add(details, "summary", label);
  add(details, "pre", text);
  return details;
}

function draw(card, reply, sampled) {
  add(card, "span", MARKS[reply.status], "mark");
  add(card, "b", [byId("model") && reply.model, reply.strategy, sampled && `sample ${reply.sample}`].filter(Boolean).join(", "));
  if (reply.chat.length) {
    const [last, ...earlier] = reply.chat.map((index) => turns[index]).reverse();
    const prompt = folded(card, "Prompt", last[1]);
    prompt.open = Boolean(search?.test(last[1]));
    if (earlier.length) folded(prompt, "The turns before it", earlier.reverse().map(([role, text]) => `[${role}]\n${text}`).join("\n\n"));
  }
  labelled(card, "Reply", reply.text ?? "The reply is not on file.");
  if (reply.reason !== null) labelled(card, "The judge", reply.reason);
  else if (reply.answer !== null) labelled(card, "Answer read", reply.answer);
  if (sampled) labelled(card, "Its vote", reply.vote ?? "None: no answer can be read.");
  if (reply.verifier !== null) add(card, "p", `Verifier: ${reply.verifier}`);
  const marks = Object.entries(reply.marks).filter(([, right]) => right !== null);
  if (reply.disputed) add(card, "p", `The rules disagree: ${marks.map(([rule, right]) => `${rule} ${right ? "✓" : "✗"}`).join(", ")}`);
}

// The address holds the filters, so that they can be linked to, and survive Back.
function toAddress() {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", Object.assign(new URL(location), { search: query }));
  filter();
}

function fromAddress() {
  const query = new URLSearchParams(location.search);
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = query.has(control.name);
    else control.value = query.get(control.name) ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  filter();
}

form.addEventListener("input", toAddress);
form.addEventListener("reset", () => setTimeout(toAddress));
form.addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => showMore().focus());
addEventListener("popstate", fromAddress);
fromAddress();
if (location.search) byId("replies").scrollIntoView();
