// One tag's proposals: a grid to select from, and a threshold to decide by.

import { get } from "./api.js";
import { decide, decideByScore } from "./decisions.js";
import { el, icon, iconButton, show } from "./dom.js";
import { confirmed, toastError } from "./feedback.js";
import { count, givesProbabilities, number, sameTag, score, tagName } from "./format.js";
import { openPhoto } from "./photo.js";
import { Selection } from "./selection.js";
import { pager, tile } from "./tiles.js";
import { explainTag } from "./why.js";

const PAGE = 60;
let chosenThreshold = 0.8;

export class ProposalGrid {
  /** Decided tiles stay, hidden, so that undoing puts them back in their places. */
  #tiles = new Map();
  #proposalOf = new Map();
  #list = el("ul.grid.proposals", { "aria-label": "Proposals" });
  #selection = new Selection(this.#list, () => this.#update());
  #bar = el("div.selection-bar", { hidden: true });
  #value = el("output");
  #above = el("span.above-count");
  #tag;
  #last;
  #complete;
  #slider;
  #bulk;
  #whenEmpty;
  #updates = 0;
  /** Whether the user has begun on this grid, so that replacing it would move things under their hands. */
  touched = false;

  static async open(tag, whenEmpty) {
    return new ProposalGrid(tag, await get("proposals", { tag, limit: PAGE }), whenEmpty);
  }

  constructor(tag, page, whenEmpty) {
    this.#tag = tag;
    this.#whenEmpty = el("div", {}, whenEmpty);
    this.#append(page);
    this.threshold = this.#thresholdBar(page.items[0]);
    this.nodes = [this.#list, !this.#complete && pager(() => this.#more()), this.#whenEmpty, this.#bar];
    this.#update();
  }

  get isEmpty() {
    return this.#complete && !this.#selection.tiles.length;
  }

  get keys() {
    const move = (across, down) => (event) => this.#selection.move(across, down, event.shiftKey);
    const atCursor = (action) => () => this.#selection.cursor && action(this.#selection.cursor);
    const why = atCursor((node) => explainTag(this.#proposalOf.get(node).id, this.#tag));
    const nudge = (steps) => () => {
      this.#slider.stepUp(steps);
      this.#slider.dispatchEvent(new Event("input"));
    };
    return {
      ArrowLeft: move(-1, 0),
      ArrowRight: move(1, 0),
      ArrowUp: move(0, -1),
      ArrowDown: move(0, 1),
      " ": atCursor((node) => this.#selection.click(node, false)),
      "Ctrl+a": () => this.#selection.select(this.#selection.tiles),
      Escape: () => this.#selection.select([]),
      a: () => this.#decide(this.#selection.targets, true),
      r: () => this.#decide(this.#selection.targets, false),
      "Shift+a": () => this.#decideSide(true, "above"),
      "Shift+r": () => this.#decideSide(false, "above"),
      "-": nudge(-5),
      "+": nudge(5),
      w: why,
      Enter: why,
      t: atCursor((node) => openPhoto(this.#proposalOf.get(node).id)),
    };
  }

  /** Follows decisions from anywhere on the page. Returns false if one brings back a tile that is not here. */
  follow(decisions) {
    const own = decisions.filter(({ tag }) => sameTag(tag, this.#tag));
    const reopened = own.filter(({ accepted }) => accepted === null);
    const tilesOf = (some) => some.map(({ id }) => this.#tiles.get(id)).filter(Boolean);
    this.#selection.hide(tilesOf(own.filter(({ accepted }) => accepted !== null)));
    this.#selection.restore(tilesOf(reopened));
    return reopened.every(({ id }) => this.#tiles.has(id));
  }

  #thresholdBar(best) {
    const slide = () => {
      chosenThreshold = this.#slider.valueAsNumber;
      this.#update();
    };
    const sums = best && !givesProbabilities(best.method);
    const range = { min: 0, max: sums ? Math.max(1, Math.ceil(best.score)) : 1, step: 0.01, value: chosenThreshold };
    this.#slider = el("input", { type: "range", ...range, "aria-label": "Threshold", oninput: slide });
    const button = (kind, accepted, side, ...label) =>
      el(`button.${kind}.${side}`, { onclick: () => this.#decideSide(accepted, side) }, label);
    this.#bulk = [
      button("primary", true, "above", icon("accept"), "Accept above"),
      button("plain", false, "above", "Reject above"),
      button("plain", false, "below", "Reject below"),
    ];
    const slider = el("label.slider", {}, el("span.muted", {}, "Threshold"), this.#slider, this.#value, this.#above);
    return el("div.threshold", {}, slider, el("div.row", {}, this.#bulk));
  }

  #append({ items }) {
    for (const proposal of items.filter(({ id }) => !this.#tiles.has(id))) {
      const node = tile(
        proposal,
        { badge: score(proposal.score, proposal.method) },
        iconButton("why", "Why?", () => explainTag(proposal.id, this.#tag)),
        iconButton("cross", "Reject", () => this.#decide([node], false), "reject"),
        iconButton("accept", "Accept", () => this.#decide([node], true)),
      );
      node.tabIndex = -1;
      node.firstChild.append(el("span.tick", {}, icon("accept")));
      node.firstChild.addEventListener("click", (event) => this.#selection.click(node, event.shiftKey));
      node.firstChild.addEventListener("dblclick", () => openPhoto(proposal.id));
      this.#tiles.set(proposal.id, node);
      this.#proposalOf.set(node, proposal);
      this.#list.append(node);
    }
    this.#last = items.at(-1) ?? this.#last;
    this.#complete = items.length < PAGE;
  }

  async #more() {
    const after = { after_score: this.#last.score, after_id: this.#last.id };
    this.#append(await get("proposals", { tag: this.#tag, limit: PAGE, ...after }));
    this.touched = true;
    this.#update();
    return !this.#complete;
  }

  #side(side) {
    const threshold = this.#slider.valueAsNumber;
    const reaches = (node) => this.#proposalOf.get(node).score >= threshold;
    const tiles = this.#selection.tiles.filter((node) => reaches(node) === (side === "above"));
    return { threshold, tiles, allShown: this.#complete || (side === "above" && this.#last.score < threshold) };
  }

  async #countSide(side) {
    const { threshold, tiles, allShown } = this.#side(side);
    if (allShown) return tiles.length;
    const above = (await get("proposals/count", { tag: this.#tag, threshold })).count;
    return side === "above" ? above : (await get("proposals", { tag: this.#tag, limit: 1 })).total - above;
  }

  async #update() {
    const { tiles, selected, cursor } = this.#selection;
    const { threshold, tiles: above } = this.#side("above");
    const reaching = new Set(above);
    for (const node of tiles) node.classList.toggle("above", reaching.has(node));
    this.touched ||= Boolean(cursor || selected.length);
    this.threshold.hidden = this.isEmpty;
    this.#whenEmpty.hidden = !this.isEmpty;
    this.#value.value = score(threshold, this.#last?.method);
    this.#bulk[0].disabled = this.#bulk[1].disabled = !above.length;
    this.#bulk[2].disabled = this.#complete && above.length === tiles.length;
    this.#bar.hidden = !selected.length;
    show(
      this.#bar,
      el("strong", {}, `${number(selected.length)} selected`),
      el("button.primary", { onclick: () => this.#decide(selected, true) }, icon("accept"), "Accept"),
      el("button", { onclick: () => this.#decide(selected, false) }, "Reject"),
      iconButton("cross", "Select none", () => this.#selection.select([])),
    );
    const update = ++this.#updates;
    const found = await this.#countSide("above").catch(toastError);
    if (update === this.#updates) this.#above.textContent = `${number(found ?? above.length)} above`;
  }

  async #decide(tiles, accepted) {
    if (!tiles.length) return;
    this.touched = true;
    this.#selection.hide(tiles);
    const ids = tiles.map((node) => this.#proposalOf.get(node).id);
    if (!(await decide(ids, this.#tag, accepted))) this.#selection.restore(tiles);
  }

  /** What is on the page is decided by the scores shown there. For more than that, the user is asked. */
  async #decideSide(accepted, side) {
    const { threshold, tiles, allShown } = this.#side(side);
    if (allShown) return this.#decide(tiles, accepted);
    const found = await this.#countSide(side).catch(toastError);
    const [verb, limit] = [accepted ? "Accept" : "Reject", score(threshold, this.#last.method)];
    const scoring = side === "above" ? `${limit} or more` : `less than ${limit}`;
    const text = `These are all the proposals of “${tagName(this.#tag)}” that score ${scoring}, including those that you have not scrolled to. You can undo this.`;
    if (found && (await confirmed(`${verb} ${count(found, "proposal")}?`, text, verb))) {
      await decideByScore(this.#tag, accepted, threshold, side);
    }
  }
}
