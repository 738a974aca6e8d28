import { get, post } from "../api.js";
import { boxPicker } from "../box_picker.js";
import { el, icon, iconButton, link, show } from "../dom.js";
import { emptyState, load } from "../feedback.js";
import { fileName, score } from "../format.js";
import { openPhoto } from "../photo.js";
import { pictureBrowser, tagFilter } from "../picture_browser.js";
import { thumbnail, tile } from "../tiles.js";
import { explainHit } from "../why.js";

const HITS = 48;
let chosenMethod;

const searchFor = (id) => (location.hash = link("search", { id }));

async function hits(query, box, method, tag) {
  const { id, upload } = query;
  const found = await post("search", { id, upload, box, method, tag: tag || null, top: HITS });
  if (!found.hits.length) return emptyState("search", "No hits", tag ? "No other picture has this tag." : "There is no other picture to compare with.");
  const hitTile = (hit) =>
    tile(
      hit,
      { badge: score(hit.score), onclick: () => openPhoto(hit.id) },
      iconButton("why", "Why?", () => explainHit({ path: query.path, picture: found.picture }, hit, method)),
      iconButton("search", "Search for this", () => searchFor(hit.id)),
    );
  return el("ul.grid.hits", { "aria-label": "Hits" }, found.hits.map(hitTile));
}

/** `size` is the original's, and null for a shot, which cannot take a box. */
function results(query, size, about, another) {
  chosenMethod ??= about.method;
  const [stage, hint, body] = [el("div.stage"), el("div.row.hint"), el("div")];
  const options = about.methods.map((name) => el("option", { selected: name === chosenMethod }, name));
  const method = el("select", { "aria-label": "Method", onchange: run }, options);
  const tag = tagFilter(run);
  let box = null;

  function run() {
    chosenMethod = method.value;
    const waiting = chosenMethod === about.method ? "Searching…" : "Searching… A method's first search describes every picture.";
    load(body, () => hits(query, box, method.value, tag.value), waiting);
  }

  function pick(picked) {
    box = picked;
    show(stage, size ? boxPicker(query.picture, size, box, pick) : thumbnail(query));
    const boxed = box && [el("span", {}, `A box of ${box[2]} × ${box[3]} pixels`), el("button.quiet", { onclick: () => pick(null) }, "Clear box")];
    show(hint, boxed || (size && "Drag a box to search for one part."));
    run();
  }

  pick(null);
  const fields = el("div.fields", {}, el("label", {}, "Method", method), el("label", {}, "Only with tag", tag));
  const panel = el("aside.query", {}, el("h2.name", { title: query.path }, fileName(query.path)), stage, hint, fields, another);
  return el("div.page.search", {}, panel, body);
}

export default function search(root, parameters, signal) {
  const another = () => el("button", { onclick: startAgain }, "Choose another picture");

  function startAgain() {
    history.pushState(null, "", link("search"));
    load(root, chooser, "Loading…");
  }

  function upload(file) {
    const build = async () => {
      const about = await get("about");
      if (file.size > about.upload_megabytes * 1e6) throw new Error(`An upload may have at most ${about.upload_megabytes} MB.`);
      const held = await post("uploads", file);
      return results({ id: held.id, picture: held.id, path: file.name, upload: true }, held, about, another());
    };
    const orChooseAgain = () => build().catch((error) => chooser(`${file.name}: ${error.message}`));
    if (file) load(root, orChooseAgain, "Reading the picture…");
  }

  async function fromCollection() {
    const [query, about] = await Promise.all([get(`pictures/${parameters.get("id")}`), get("about")]);
    const size = query.start == null ? await get(`previews/${query.picture}/size`) : null;
    return results(query, size, about, another());
  }

  async function chooser(problem) {
    const about = await get("about");
    const input = el("input", { type: "file", hidden: true, onchange: () => upload(input.files[0]) });
    const zone = emptyState(
      "upload",
      "Drop a picture here, or paste one",
      `Up to ${about.upload_megabytes} MB. It is not added to the collection.`,
      el("button.primary", { onclick: () => input.click() }, "Choose a file"),
      problem && el("p.problem", { role: "alert" }, icon("alert"), problem),
      input,
    );
    zone.classList.add("drop-zone");
    return el("div.page", {}, zone, el("h2", {}, "Or pick one from the collection"), pictureBrowser(searchFor, signal));
  }

  const dragging = (now) => (event) => {
    event.preventDefault();
    root.classList.toggle("dragging", now);
    if (event.type === "drop") upload(event.dataTransfer.files[0]);
  };
  document.addEventListener("dragover", dragging(true), { signal });
  document.addEventListener("dragleave", dragging(false), { signal });
  document.addEventListener("drop", dragging(false), { signal });
  document.addEventListener("paste", (event) => upload(event.clipboardData.files[0]), { signal });
  load(root, parameters.has("id") ? fromCollection : chooser, "Loading…");
}
