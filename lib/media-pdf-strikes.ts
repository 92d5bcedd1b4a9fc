/** A PDF does not say that text is struck out; it only draws a line. This looks for such lines in a picture of the page. */
import type { Box, BoxedPage, StrikeFinder } from './media-pdf-words.ts';
import type { Run } from './media-runs.ts';

/** Pixels of one row, from `start` up to `end`. */
interface Stretch {
  start: number;
  end: number;
}

/** Where in a word's box a line through it can lie, as shares of its height from the top. */
const BAND = { top: 0.38, bottom: 0.64 };
/** By how much ink is darker than the paper around it, out of 255. */
const INK_CONTRAST = 50;
/** How much of a character a line must cover. */
const COVERED = 0.7;
/** Letters of other scripts have long strokes of their own at this height, and so have dashes and signs. */
const OPEN_CHARACTER = /[\d\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}]/gu;
const PGM_HEADER = /^P5\s+(\d+)\s+(\d+)\s+255\s/;

export const noStrikes: StrikeFinder = ({ text }) => [{ text }];

/** Widths in the usual fonts, in halves of a digit's. */
function roughWidth(character: string): number {
  if (/[ijlftrI.,:;!'|()/-]/.test(character)) return 1.1;
  if (/[mwMW%@]/.test(character)) return 3.1;
  return /\p{Lu}/u.test(character) ? 2.5 : 2;
}

/** The characters under the stretch become a struck run. */
function runsUnder(text: string, word: Stretch, line: Stretch): Run[] {
  const characters = [...text];
  const unit = (word.end - word.start) / characters.reduce((sum, character) => sum + roughWidth(character), 0);
  let start = word.start;
  return characters.map((character) => {
    const width = unit * roughWidth(character);
    const covered = Math.min(start + width, line.end) - Math.max(start, line.start);
    start += width;
    return { text: character, struck: covered > width / 2 };
  });
}

/** `picture` is the page as a binary PGM. */
export function strikeFinder(page: BoxedPage, picture: Buffer): StrikeFinder {
  const header = PGM_HEADER.exec(picture.toString('latin1', 0, 40));
  if (!header) return noStrikes;
  const width = Number(header[1]);
  const pixels = picture.subarray(header[0].length);
  // The page's size is given before any turn, and the longer side is the same after one.
  const scale = Math.max(width, Number(header[2])) / Math.max(page.width, page.height);
  const rowOf = (y: number, { start, end }: Stretch): Buffer => pixels.subarray(y * width + start, y * width + end);

  function longestInk(y: number, word: Stretch, paper: number): Stretch {
    let longest = { start: word.start, end: word.start };
    let start = word.start;
    for (const [index, shade] of rowOf(y, word).entries()) {
      const end = word.start + index + 1;
      if (shade > paper - INK_CONTRAST) start = end;
      else if (end - start > longest.end - longest.start) longest = { start, end };
    }
    return longest;
  }

  return (box: Box) => {
    const word = { start: Math.max(0, Math.round(box.left * scale)), end: Math.round(box.right * scale) };
    const rowAt = (share: number): number => Math.round((box.top + share * (box.bottom - box.top)) * scale);
    const shades = rowOf(rowAt(0.05), word).toSorted();
    const paper = shades[shades.length >> 1] ?? 0;
    const length = ({ start, end }: Stretch): number => end - start;
    let line = { start: 0, end: 0 };
    for (let y = rowAt(BAND.top); y <= rowAt(BAND.bottom); y++) {
      const ink = longestInk(y, word, paper);
      if (length(ink) > length(line)) line = ink;
    }
    if (length(line) < (COVERED * length(word)) / box.text.length) return noStrikes(box);
    const runs = runsUnder(box.text, word, line);
    const struck = runs.map((run) => (run.struck ? run.text : '')).join('');
    const openCount = struck.match(OPEN_CHARACTER)?.length ?? 0;
    // Letters can touch, so a part of a word counts only if it is long or a number. A digit never fills its own width.
    const coversAll = length(line) >= length(word) - 1;
    const isStruck = coversAll ? openCount > 1 || /^\d$/.test(struck) : openCount > 4 || /\d[.,]?\d/.test(struck);
    return isStruck && !/[-–—−=+_]/.test(coversAll ? '' : struck) ? runs : noStrikes(box);
  };
}
