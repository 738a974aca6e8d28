export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const fileName = (path) => path.split(/[\\/]/).at(-1);

export const tagName = (tag) => tag.replaceAll("|", " › ");

export const sameTag = (one, other) => one.toLowerCase() === other.toLowerCase();

export const givesProbabilities = (method) => method === "auto" || method === "fast";

/** Rounded down, so that a score never looks as if it reached a threshold that it misses. */
export function score(value, method) {
  const hundredths = Math.floor(value * 100 + 1e-9);
  return givesProbabilities(method) ? `${hundredths}%` : (hundredths / 100).toFixed(2);
}

export function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0")}`;
}

export const shotTimes = ({ start, end }) => `${clock(start, 1)}–${clock(end, 1)}`;

export const sentence = (text) => (/^[a-z]+ /.test(text) ? text[0].toUpperCase() + text.slice(1) : text);
