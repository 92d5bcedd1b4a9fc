/** The usual kind of outline: one pattern, whose first group is a name. */
import type { Outline } from './eco-types-project.ts';

/** `declaration` must have the `g` and `m` flags. */
export function outlineBy(extensions: readonly string[], declaration: RegExp): Outline {
  return { extensions, names: (text) => Array.from(text.matchAll(declaration), (match) => match[1] ?? '') };
}
