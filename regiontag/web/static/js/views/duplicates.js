import { post } from "../api.js";
import { el, iconButton, link } from "../dom.js";
import { failureList } from "../failures.js";
import { emptyState, load } from "../feedback.js";
import { count } from "../format.js";
import { openPhoto } from "../photo.js";
import { pager, tile } from "../tiles.js";
import { explainHit } from "../why.js";

const PAGE = 24;
/** The search is a job over the whole collection, so its answer is kept while the page is open. */
let search = null;

function group([first, ...others]) {
  const member = (file) => {
    const badge = file === first ? "Largest" : file.relation[0].toUpperCase() + file.relation.slice(1);
    // The keypoints that "Why?" draws do not match in a mirror.
    const explainable = file.id !== first.id && !file.relation.includes("mirrored");
    const why = explainable && iconButton("why", "Why?", () => explainHit(first, file));
    const node = tile(file, { badge, onclick: () => openPhoto(file.id) }, why);
    node.append(el("p.path", {}, file.width && el("span.pixels", {}, `${file.width} × ${file.height}`), file.path));
    return node;
  };
  return el("li.panel", {}, el("ul.group", {}, [first, ...others].map(member)));
}

function notCompared(failures, open) {
  const summary = el("summary", {}, `${count(failures.length, "file")} not compared`);
  return failures.length > 0 && el("details.panel.not-compared", { open }, summary, failureList(failures));
}

export default function duplicates(root) {
  const body = el("div");

  async function groups() {
    const { groups: found, failures } = await (search ??= post("duplicates/report")).catch((error) => {
      search = null;
      throw error;
    });
    const again = el("button", { onclick: find }, "Look again");
    if (!found.length && failures.length) {
      const text = "No group was found, but some files could not be compared.";
      return [emptyState("duplicates", "The answer is incomplete", text, again), notCompared(failures, true)];
    }
    if (!found.length) return emptyState("accept", "No duplicates", "No two files show the same picture.", again);
    const list = el("ul.groups");
    const more = async () => {
      list.append(...found.slice(list.children.length, list.children.length + PAGE).map(group));
      return list.children.length < found.length;
    };
    const heading = el("div.row.filters", {}, el("strong", {}, count(found.length, "group")), again);
    return [heading, notCompared(failures, false), list, (await more()) && pager(more)];
  }

  function wait() {
    load(body, groups, ["Comparing the pictures… ", el("a", { href: link("activity") }, "Activity"), " shows the progress."]);
  }

  function find() {
    search = null;
    wait();
  }

  const text = "Files that hold the same picture, the one with most pixels first. No file is deleted.";
  root.append(el("div.page", {}, el("header", {}, el("h1", {}, "Duplicates"), el("p.muted", {}, text)), body));
  const start = el("button.primary", { onclick: find }, "Find duplicates");
  if (search) wait();
  else body.append(emptyState("duplicates", "Look for duplicates", "This compares every picture in the collection with the others.", start));
}
