/** The comments and strings of the languages that write them as C does. */

const COMMENTS = String.raw`\/\/.*|\/\*[\s\S]*?\*\/`;

export const DOUBLE_QUOTED = /"(?:\\[\s\S]|[^"\\\n])*"/;
export const SINGLE_QUOTED = /'(?:\\[\s\S]|[^'\\\n])*'/;
export const TRIPLE_QUOTED = /"""[\s\S]*?"""/;

/** A pattern for `tokens`. The first of `strings` to match counts. */
export function slashCommentsAnd(...strings: RegExp[]): RegExp {
  return new RegExp([`(${COMMENTS})`, ...strings.map(({ source }) => source)].join('|'), 'g');
}
