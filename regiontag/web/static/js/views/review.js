import { get } from "../api.js";
import { el, icon, link, onKeys, show } from "../dom.js";
import { emptyState, load, toastError } from "../feedback.js";
import { count, number, sameTag, tagName } from "../format.js";
import { ProposalGrid } from "../proposal_grid.js";
import { events, rescore } from "../status.js";

/** With this many tags, the list gets a filter. */
const MANY_TAGS = 15;
let lastTag = null;

/** Why there are no proposals at all, and what to do about it. */
export async function noProposals() {
  const [about, tags] = await Promise.all([get("about"), get("tags")]);
  if (!about.items) return emptyState("photos", "The collection is empty", ["Add pictures with ", el("code", {}, "regiontag add FOLDER"), "."]);
  if (!tags.length) {
    const text = "Give a few photos a tag in your own words, and it will be proposed for others like them.";
    const byWords = about.method === "auto" && el("button", { onclick: rescore }, "Propose everyday tags");
    return emptyState("tag", "Nothing to learn from yet", text, el("a.button.primary", { href: link("photos") }, "Tag a photo"), byWords);
  }
  const text = `The collection has ${count(tags.length, "tag")} to learn from, and no proposal is waiting.`;
  return emptyState("review", "Nothing to review", text, el("button.primary", { onclick: rescore }, "Propose tags"));
}

export default function review(root, parameters, signal) {
  const list = el("ul");
  const filter = el("input", { type: "search", placeholder: "Filter tags", "aria-label": "Filter tags", oninput: drawTags });
  const [title, waiting, header, body] = [el("h1"), el("span.muted"), el("header.review-header"), el("div")];
  const news = el("button.news", { hidden: true, onclick: () => openGrid() }, icon("refresh"), "Show new scores");
  const layout = [el("aside.tag-list", { "aria-label": "Tags" }, el("h3", {}, "Proposed tags"), filter, list), el("section", {}, header, body)];
  let [tag, tags, grid, gridKeys] = [parameters.get("tag") ?? lastTag, [], null, null];

  function drawTags() {
    const wanted = filter.value.toLowerCase();
    const rows = tags.filter((each) => each.tag.toLowerCase().includes(wanted)).map((each) => {
      const choose = (event) => {
        event.preventDefault();
        openTag(each.tag);
      };
      const attributes = { href: link("review", { tag: each.tag }), title: each.tag, onclick: choose, "aria-current": sameTag(each.tag, tag) && "true" };
      return el("li", {}, el("a", attributes, el("span.name", {}, tagName(each.tag)), el("span.count", {}, number(each.count))));
    });
    show(list, rows);
    filter.hidden = tags.length < MANY_TAGS && !wanted;
    waiting.textContent = `${number(tags.find((each) => sameTag(each.tag, tag)).count)} to review`;
  }

  async function readTags() {
    tags = await get("proposals/tags");
    tag ??= tags[0]?.tag;
    if (!tag) return;
    // The open tag keeps its row when its last proposal has been decided.
    if (!tags.some((each) => sameTag(each.tag, tag))) tags.push({ tag, count: 0 });
    tags.sort((one, other) => one.tag.localeCompare(other.tag));
    drawTags();
  }

  function step(by) {
    const place = tags.findIndex((each) => sameTag(each.tag, tag));
    if (tags.length > 1) openTag(tags.at((place + by) % tags.length).tag);
  }

  function openTag(chosen) {
    tag = chosen;
    history.pushState(null, "", link("review", { tag }));
    scrollTo(0, 0);
    drawTags();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    openGrid("Loading proposals…");
  }

  function finished() {
    const next = tags.length > 1 && el("button.primary", { onclick: () => step(1) }, "Next tag");
    const text = "New proposals will appear here as the collection learns from your decisions.";
    return emptyState("accept", "All reviewed", text, next);
  }

  /** `keepOld` is asked once the new grid is ready, since the user may have begun on the old one meanwhile. */
  function openGrid(loading, keepOld = () => false) {
    const opened = (lastTag = tag);
    news.hidden = true;
    title.textContent = tagName(tag);
    if (loading) gridKeys?.abort();
    const build = async () => {
      const built = await ProposalGrid.open(opened, finished());
      if (opened !== tag || signal.aborted) return null;
      news.hidden = !keepOld();
      if (keepOld()) return grid.nodes;
      grid = built;
      gridKeys?.abort();
      gridKeys = new AbortController();
      onKeys(grid.keys, AbortSignal.any([signal, gridKeys.signal]));
      show(header, el("div.row.title", {}, title, waiting, news), grid.threshold);
      return grid.nodes;
    };
    return load(body, build, loading);
  }

  async function start() {
    await readTags();
    if (!tag) return noProposals();
    await openGrid("Loading proposals…");
    return el("div.review", {}, layout);
  }

  async function scoresArrived() {
    if (!grid) return load(root, start);
    await readTags().catch(toastError);
    const inUse = () => !gridKeys.signal.aborted && grid.touched && !grid.isEmpty;
    if (inUse()) news.hidden = false;
    else openGrid(null, inUse);
  }

  function decided({ detail }) {
    if (grid && !grid.follow(detail)) openGrid();
    readTags().catch(toastError);
  }

  events.addEventListener("scores", scoresArrived, { signal });
  events.addEventListener("decided", decided, { signal });
  onKeys({ j: () => step(1), k: () => step(-1), n: () => grid && openGrid() }, signal);
  load(root, start, "Loading proposals…");
}
