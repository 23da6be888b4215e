"use strict";
// Text reaches the page through textContent alone. Problems are drawn a batch at a time.
const BATCH = 25;
const MARKS = { correct: "✓ correct", wrong: "✗ wrong", no_answer: "no answer", cut_off: "cut off" };
const byId = (id) => document.getElementById(id);
const value = (id) => byId(id)?.value ?? "";
const { problems, turns } = JSON.parse(byId("data").textContent);
let matching = [];

for (const problem of problems) {
  problem.words = [problem.problem, problem.question, problem.expected].join("\n").toLowerCase();
  for (const reply of problem.replies) reply.words = (reply.text ?? "").toLowerCase();
}

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// Whether some model gets a problem right more often under one strategy than under another.
function differs(replies, one, other) {
  const share = ({ model, strategy }) => {
    const own = replies.filter((reply) => reply.model === model && reply.strategy === strategy);
    return own.filter((reply) => reply.status === "correct").length / own.length;
  };
  const rivals = replies.filter((reply) => !other || reply.strategy === other);
  return replies.some((a) => a.strategy === one && rivals.some((b) => b.model === a.model && share(b) !== share(a)));
}

function filter() {
  const search = value("search").trim().toLowerCase();
  const [task, model, strategy, status] = ["task", "model", "strategy", "status"].map(value);
  const [one, other] = value("one") ? [value("one"), value("other")] : [value("other"), ""];
  const disputed = byId("disputed").checked;
  matching = problems.flatMap((problem) => {
    const replies = problem.replies.filter((reply) =>
      (!model || reply.model === model) && (!other || [one, other].includes(reply.strategy)));
    const fits = (reply) =>
      (!strategy || reply.strategy === strategy) && (!status || reply.status === status) &&
      (!disputed || reply.disputed) && (problem.words.includes(search) || reply.words.includes(search));
    const kept = (!task || problem.task === task) && replies.some(fits) && (!one || differs(replies, one, other));
    return kept ? [{ ...problem, replies: strategy && !one ? replies.filter((r) => r.strategy === strategy) : replies }] : [];
  });
  byId("count").textContent = `${matching.length} of ${problems.length} problems`;
  byId("problems").replaceChildren();
  showMore();
}

function showMore() {
  const shown = byId("problems").childElementCount;
  for (const problem of matching.slice(shown, shown + BATCH)) {
    const section = add(byId("problems"), "section", "", "problem");
    add(section, "h3", `${problem.task}, problem ${problem.problem}`);
    if (problem.question) add(section, "pre", problem.question);
    const aliases = problem.aliases.length ? ` (or ${problem.aliases.join("; ")})` : "";
    if (problem.expected) add(section, "pre", `Key: ${problem.expected}${aliases}`);
    const side = add(section, "div", "", "side");
    const sampled = problem.replies.some((reply) => reply.sample > 0);
    for (const reply of problem.replies) draw(add(side, "article", "", `reply ${reply.status}`), reply, sampled);
  }
  byId("more").hidden = shown + BATCH >= matching.length;
}

function draw(card, reply, sampled) {
  add(card, "span", MARKS[reply.status], "mark");
  add(card, "b", [byId("model") && reply.model, reply.strategy, sampled && `sample ${reply.sample}`].filter(Boolean).join(", "));
  if (reply.chat.length) {
    const prompt = add(card, "details");
    add(prompt, "summary", "Prompt");
    const [last, ...earlier] = reply.chat.map((index) => turns[index]).reverse();
    add(prompt, "pre", last[1]);
    if (earlier.length) {
      const opening = add(prompt, "details");
      add(opening, "summary", "The turns before it");
      add(opening, "pre", earlier.reverse().map(([role, text]) => `[${role}]\n${text}`).join("\n\n"));
    }
  }
  add(card, "pre", reply.text ?? "The reply is not on file.");
  if (reply.answer !== null) add(card, "p", `Answer read: ${reply.answer}`);
  if (reply.verifier !== null) add(card, "p", `Verifier: ${reply.verifier}`);
  const marks = Object.entries(reply.marks).filter(([, right]) => right !== null);
  if (reply.disputed) add(card, "p", `The rules disagree: ${marks.map(([rule, right]) => `${rule} ${right ? "✓" : "✗"}`).join(", ")}`);
}

byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("reset", () => setTimeout(filter));
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
filter();
