// The dialog that shows what a tag or a hit rests on.

import { get, previewUrl } from "./api.js";
import { decide } from "./decisions.js";
import { el, icon, show } from "./dom.js";
import { emptyState, load, openDialog, toast, toastError } from "./feedback.js";
import { fileName, number, sameTag, score, tagName } from "./format.js";
import { drawPair, MOST_LINES } from "./overlays.js";
import { thumbnail } from "./tiles.js";

const LAYERS = { keypoints: "Keypoint matches", texture: "Texture areas", regions: "Significant regions" };
const REASONS = {
  embedding: "it looks like these tagged pictures",
  geometry: "it shows the same object or scene as these tagged pictures",
};
const shown = new Set(["keypoints"]);

function switches(layers, draw) {
  return Object.entries(LAYERS).map(([kind, label]) => {
    const onchange = ({ target }) => {
      shown[target.checked ? "add" : "delete"](kind);
      draw();
    };
    const found = kind === "keypoints" ? layers.links.keypoints.lines : layers.query[kind];
    const box = el("input", { type: "checkbox", checked: shown.has(kind), onchange });
    return el("label.switch", {}, box, label, el("span.count", {}, number(found.length)));
  });
}

async function comparison(query, other, method) {
  const layers = await get("why", { query: query.picture, other: other.picture, method });
  const figure = el("figure");
  const names = el("figcaption", {}, [query, other].map(({ path }) => el("span.name", { title: path }, fileName(path))));
  const stacked = matchMedia("(max-width: 720px)").matches;
  const draw = () => {
    const pair = drawPair([query.picture, other.picture], layers, shown, stacked);
    figure.style.setProperty("--aspect", pair.viewBox.baseVal.width / pair.viewBox.baseVal.height);
    show(figure, pair, names);
  };
  draw();
  const { embedding, keypoints } = layers.links;
  const findings = [
    embedding && `Overall likeness ${embedding.score.toFixed(2)}.`,
    keypoints.lines.length > MOST_LINES && `${MOST_LINES} of the keypoint matches are drawn.`,
    !keypoints.lines.length && "No keypoints match; they do only where two pictures show the very same thing.",
  ];
  return [
    el("div.row", {}, switches(layers, draw)),
    figure,
    el("p.muted.findings", { title: layers.notes.join(" ") }, findings.filter(Boolean).join(" ")),
  ];
}

function openWhy(title, query, others, { method, alone }, ...footer) {
  const compared = el("div.compared");
  const choices = others.map((other, place) => thumbnail(other, { onclick: () => choose(place) }));
  function choose(chosen) {
    choices.forEach((choice, place) => choice.setAttribute("aria-pressed", place === chosen));
    load(compared, () => comparison(query, others[chosen], method), "Comparing the pictures…");
  }
  if (others.length) choose(0);
  else if (alone) show(compared, el("figure.alone", {}, el("img", { src: previewUrl(query.picture), alt: fileName(query.path) })));
  else show(compared, emptyState("why", "Nothing to compare", "The pictures that this rested on have been removed."));
  const strip = el("div.supporters", {}, choices);
  return openDialog("why", title, compared, footer.length > 0 && el("footer", {}, strip, footer));
}

export async function explainTag(id, wanted) {
  const picture = await get(`pictures/${id}`).catch(toastError);
  if (!picture) return;
  const proposal = picture.proposals.find(({ tag }) => sameTag(tag, wanted));
  if (!proposal) return toast(`“${tagName(wanted)}” is no longer proposed for this picture`);
  const { tag, cue, support } = proposal;
  const settle = (accepted) => () => {
    dialog.close();
    decide([id], tag, accepted);
  };
  const byName = `the picture fits the tag’s name${support.length ? ", more than it looks like these tagged pictures" : ""}`;
  const reason = cue === "name" ? byName : REASONS[cue] ?? `these tagged pictures are nearest to it by ${cue}`;
  const dialog = openWhy(
    `Why “${tagName(tag)}”?`,
    picture,
    support,
    { method: picture.method, alone: cue === "name" },
    el("p.reason", {}, el("strong", {}, score(proposal.score, picture.method)), `, because ${reason}.`),
    el(
      "div.row",
      {},
      el("button", { onclick: settle(false) }, icon("cross"), "Reject"),
      el("button.primary", { onclick: settle(true) }, icon("accept"), "Accept"),
    ),
  );
}

export function explainHit(query, hit, method) {
  openWhy(`Why ${fileName(hit.path)}?`, query, [hit], { method });
}
