/** Finds the paths in a command's text and arguments, however each system lets them be spelled. */

/** A quoted string or an escape, as a POSIX shell reads them, or else a backslash between the names of a path. */
const QUOTED_OR_SEPARATOR = /'[^']*'|"(?:[^"\\]|\\.)*"|(?<=[\w.:*-])(\\)(?=[\w.*@])|\\./gs;
const ADDRESS = /\b[a-z][a-z\d+.-]{0,30}:\/\/\S*/gi;
/** One letter before `://` is a drive. */
const WINDOWS_ADDRESS = /\b[a-z][a-z\d+.-]{1,30}:\/\/\S*/gi;
/** An item of a list, or an option's value. A drive's colon does not end one. */
const WINDOWS_ITEM = /(?:[a-z]:)?[^=,;:]+/gi;
/** How Git's shell and utilities spell a drive. */
const UNIX_DRIVE = /^\/(?:(?:proc\/)?cygdrive\/)?([a-z])(?:\/|$)/i;

/** In `node test\a.js` a POSIX shell would drop the backslash. On Windows it is meant to part the names. */
export function withPathsAsMeant(line: string, platform: string = process.platform): string {
  if (platform !== 'win32') return line;
  return line.replace(QUOTED_OR_SEPARATOR, (piece, separator) => (separator ? '/' : piece));
}

/** Windows drops the dots and spaces that end a name. */
function withoutIgnoredEndings(path: string): string {
  const trimmed = (name: string): string => /^.*[^. ]/s.exec(name)?.[0] ?? name.trimEnd();
  return path.split('/').map(trimmed).join('/');
}

function windowsPathsIn(arg: string): string[] {
  const text = arg
    .replaceAll('\\', '/')
    .replace(/\bfile:(?:\/\/localhost)?\/+(?=[a-z]:)|\bfile:(?:\/\/(?:localhost)?(?=\/))?/gi, '')
    .replace(WINDOWS_ADDRESS, '');
  const items = text.replace(/^(?:-[a-z](?=[./]|[a-z]:)|@)/i, '').match(WINDOWS_ITEM) ?? [];
  const spellings = [text, ...items].flatMap((path) => [path, path.replace(UNIX_DRIVE, '$1:/')]);
  return spellings.map(withoutIgnoredEndings);
}

/** What could name a file in an argument, with `/`: the whole of it, a flag's value, and the items of a list. */
export function pathsInArgument(arg: string, platform: string = process.platform): string[] {
  if (platform === 'win32') return [...new Set(windowsPathsIn(arg))];
  const text = arg.replace(/\bfile:\/\/(?:localhost)?/g, '').replace(ADDRESS, '');
  return [...new Set([text, ...text.replace(/^(?:-[A-Za-z](?=[./])|@)/, '').split(/[=,:]/)])];
}

/**
 * `/api/users`, `/^a/` and `x:y` only look like paths, unless something by that name is at the top of the disk. Gives what
 * would have to exist. `undefined` for a relative path and for a network share, which must not be touched to find out.
 */
export function topOfPath(path: string, platform: string = process.platform): string | undefined {
  if (platform === 'win32' && /^[a-z]:/i.test(path)) return `${path.slice(0, 2)}/`;
  const isShare = platform === 'win32' && /^\/(?:\/+[^/]+\/+[^/]|\?\?\/)/.test(path);
  if (!path.startsWith('/') || isShare) return undefined;
  const names: string[] = [];
  for (const name of path.split('/')) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  return `/${names[0] ?? ''}`;
}
