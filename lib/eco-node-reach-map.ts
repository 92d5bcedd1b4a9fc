/** Carries V8's counts back to the lines of a file that was transformed as it loaded, by the source map that Node kept. */
import { dig } from './core-json.ts';
import { type CountedSpan, unrunOffsets } from './eco-reach-text.ts';

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
/** A digit below this is a number's last. */
const BASE = 32;

/** The signed numbers of one segment of a map. */
function numbersIn(segment: string): number[] {
  const numbers: number[] = [];
  let value = 0;
  let weight = 1;
  for (const character of segment) {
    const digit = DIGITS.indexOf(character);
    value += (digit % BASE) * weight;
    weight *= BASE;
    if (digit >= BASE) continue;
    numbers.push(value % 2 === 1 ? -(value - 1) / 2 : value / 2);
    value = 0;
    weight = 1;
  }
  return numbers;
}

/** Each place in the code that ran, with the line of the source, from 1, that it was made from. */
function* placesIn(mappings: string, lineLengths: readonly number[]): Iterable<{ offset: number; line: number }> {
  let lineStart = 0;
  let line = 1;
  for (const [index, segments] of mappings.split(';').entries()) {
    let offset = lineStart;
    for (const segment of segments.split(',')) {
      const [columnStep = 0, , lineStep] = numbersIn(segment);
      offset += columnStep;
      if (lineStep === undefined) continue;
      line += lineStep;
      yield { offset, line };
    }
    lineStart += (lineLengths[index] ?? 0) + 1;
  }
}

/** `undefined` unless the map is known to lead from `text` to the code that was counted, which is `length` long. */
export function unrunLinesByMap(
  cached: unknown,
  text: string,
  length: number,
  spans: readonly CountedSpan[],
): number[] | undefined {
  const lineLengths = dig(cached, 'lineLengths');
  const mappings = dig(cached, 'data', 'mappings');
  const sources = dig(cached, 'data', 'sourcesContent');
  if (!Array.isArray(lineLengths) || typeof mappings !== 'string' || !Array.isArray(sources)) return undefined;
  const mappedLength = lineLengths.reduce((sum, each) => sum + each + 1, -1);
  if (sources.length !== 1 || sources[0] !== text || mappedLength !== length) return undefined;
  const unrun = unrunOffsets(length, spans);
  const places = [...placesIn(mappings, lineLengths)];
  const ran = new Set(places.filter(({ offset }) => !unrun[offset]).map(({ line }) => line));
  return [...new Set(places.map(({ line }) => line))].filter((line) => !ran.has(line));
}
