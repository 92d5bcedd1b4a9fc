/** Where macOS keeps what the sandbox needs, and how it spells paths. */

/** Never looked for on PATH, where a project could supply another. */
export const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

/** All the ways in which the kernel may spell a path: `/tmp`, `/var` and `/etc` are links, and `é` has two forms. */
export function macSpellings(path: string): string[] {
  const real = path.replace(/^\/(?:tmp|var|etc)(?=\/|$)/, '/private$&');
  return [...new Set([path, real].flatMap((each) => [each, each.normalize('NFC'), each.normalize('NFD')]))];
}
