import { el } from "./dom.js";
import { sentence } from "./format.js";
import { pager } from "./tiles.js";

const PAGE = 100;

/** Files with the cause of each one's failure, drawn a page at a time. */
export function failureList(failures) {
  const list = el("ul.rows");
  const row = ({ path, cause }) => el("li", {}, el("div", {}, el("p.path", {}, path), el("p.problem", {}, sentence(cause))));
  const more = () => {
    list.append(...failures.slice(list.children.length, list.children.length + PAGE).map(row));
    return list.children.length < failures.length;
  };
  return [list, more() && pager(more)];
}
