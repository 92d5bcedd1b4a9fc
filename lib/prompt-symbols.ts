/** Picks out the names that a source file offers to others, through its ecosystem's outline. */
import { extname } from 'node:path';
import { ECOSYSTEMS } from './eco-table.ts';
import type { Outline } from './eco-types-project.ts';

const MAX_NAME_LENGTH = 60;
const OUTLINES = ECOSYSTEMS.flatMap(({ project }) => project.outline ?? []);

function outlineFor(name: string): Outline | undefined {
  const extension = extname(name).slice(1);
  return OUTLINES.find(({ extensions }) => extensions.includes(extension));
}

export const hasSymbols = (name: string): boolean => outlineFor(name) !== undefined;

/** In the order of the file, each once. */
export function exportedSymbols(name: string, text: string): string[] {
  const names = new Set(outlineFor(name)?.names(text));
  return [...names].filter((found) => found.length <= MAX_NAME_LENGTH && found !== 'default');
}
