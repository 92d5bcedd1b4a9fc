/** What a command is for, as far as the verdict cares. */

/**
 * `test`, `build` and `lint` (type checks too) are safe to run again. `script` runs project code and may have side
 * effects. `look` only inspects, so its exit code says nothing about the work.
 */
export type CommandKind = 'test' | 'build' | 'lint' | 'script' | 'look';
