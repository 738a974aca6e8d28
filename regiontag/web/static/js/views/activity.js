import { get, post } from "../api.js";
import { el, icon } from "../dom.js";
import { failureList } from "../failures.js";
import { load, toast, toastError } from "../feedback.js";
import { clock, count, number, sentence } from "../format.js";
import { expectScores } from "../status.js";

const POLL_MILLISECONDS = 1500;
const KINDS = { add: "Describing pictures", annotate: "Proposing tags", search: "Searching", duplicates: "Finding duplicates" };

function progressBar({ stage, done, total, seconds_left: left, notice }) {
  const text = `${stage}: ${number(done)} of ${number(total)}${left == null ? "" : `, ${clock(left)} left`}`;
  return [el("progress", { max: total, value: total ? done : null }), el("p.muted", {}, notice || text)];
}

function jobRow(job) {
  const unfinished = ["running", "waiting"].includes(job.state);
  const action = (name, label) => el("button", { onclick: () => post(`jobs/${job.id}/${name}`).catch(toastError) }, label);
  const submitted = new Date(job.submitted).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = [job.method, submitted, job.id, job.failures.length && count(job.failures.length, "failed file")];
  return el(
    "li.job",
    {},
    el(
      "div",
      {},
      el("div.row", {}, el("strong", {}, KINDS[job.kind]), el(`span.pill.${job.state}`, {}, job.state)),
      el("p.muted", {}, facts.filter(Boolean).join(" · ")),
      unfinished && job.progress && progressBar(job.progress),
      job.cause && el("p.problem", {}, sentence(job.cause)),
    ),
    unfinished ? action("cancel", "Cancel") : (job.state !== "finished" || job.failures.length > 0) && action("retry", "Retry"),
  );
}

async function failedFiles() {
  const failures = await get("failures");
  return failures.length ? failureList(failures) : el("p.muted", {}, "Every file could be read.");
}

async function collectionFacts() {
  const about = await get("about");
  const restore = async () => {
    const restored = await post("decisions/restore", input.files[0]).catch(toastError);
    input.value = "";
    if (!restored) return;
    toast(`Restored ${count(restored.count, "decision")}`);
    expectScores();
  };
  const input = el("input", { type: "file", hidden: true, onchange: restore });
  return [
    el("p.path", {}, about.location),
    el("p.muted", {}, `${count(about.items, "item")} · regiontag ${about.version} · `, el("a", { href: "api/openapi.json" }, "API description")),
    el(
      "div.row",
      {},
      el("a.button", { href: "api/decisions/backup", download: true }, icon("download"), "Back up decisions"),
      el("button", { onclick: () => input.click() }, icon("upload"), "Restore"),
      input,
    ),
  ];
}

export default function activity(root, _, signal) {
  const [jobs, failures, collection] = [el("div"), el("div"), el("div.facts")];
  let drawn;

  // An unchanged list keeps its nodes, and with them the focus and any selected text.
  async function poll() {
    const found = await get("jobs").catch(() => null);
    const rows = (each) => (each.length ? el("ul.rows", {}, each.map(jobRow)) : el("p.muted", {}, "No job has run yet."));
    if (JSON.stringify(found) !== drawn) await load(jobs, async () => rows(found ?? (await get("jobs"))));
    drawn = JSON.stringify(found);
    setTimeout(() => signal.aborted || poll(), POLL_MILLISECONDS);
  }

  const panel = (title, body) => el("section.panel", {}, el("h2", {}, title), body);
  const side = el("div.side", {}, panel("Collection", collection), panel("Failed files", failures));
  root.append(el("div.page", {}, el("header", {}, el("h1", {}, "Activity")), el("div.activity", {}, panel("Jobs", jobs), side)));
  poll();
  load(failures, failedFiles, "Checking the files…");
  load(collection, collectionFacts, "Loading…");
}
