/** Finds the folders that are so alike that the map need draw only one of them. */

/** Enough of the commonest to tell a folder of languages from one of short names such as `db`, `io` and `ui`. */
const LANGUAGES = new Set(
  `ar bg bn ca cs da de el en es et eu fa fi fr gl he hi hr hu id it ja ka ko lt lv nb nl no pl pt ro ru sk sl sq sr sv
  ta th tr uk ur vi zh`.split(/\s+/),
);
/** Such as `de`, `pt_BR`, `zh-Hans`, `sr@latin`, `values-de` or `de.lproj`. The first group is the language. */
const LOCALE =
  /^(?:values-)?([a-z]{2,3})(?:[-_@](?:r?[A-Z]{2}|[a-z]{2}|\d{3}|[A-Z][a-z]{3}|han[st]|latin))*(?:\.lproj)?$/;
const FOLDER_OF_LOCALES = /(?:^|\/)_?(?:locales?|i18n|l10n|langs?|languages|translations?)\/$/i;
const MIN_LANGUAGES = 5;
const MIN_ALIKE = { data: 8, code: 20 };

/** Those of the folders in `parent` that are named for a language, if there are many. English comes first. */
export function localesAmong(parent: string, names: readonly string[]): string[] {
  const languageOf = (name: string): string => LOCALE.exec(name)?.[1] ?? '';
  const known = new Set(names.map(languageOf).filter((language) => LANGUAGES.has(language)));
  if (known.size < MIN_LANGUAGES) return [];
  // Elsewhere a short word, such as `api` or `js`, is more likely a folder of something else.
  const isLocale = (name: string): boolean =>
    LANGUAGES.has(languageOf(name)) ||
    (languageOf(name) !== '' && (FOLDER_OF_LOCALES.test(parent) || languageOf(name) !== name));
  const isEnglish = (name: string): number => Number(languageOf(name) === 'en');
  return names.filter(isLocale).sort((a, b) => isEnglish(b) - isEnglish(a));
}

export interface Likeness {
  /** The same for folders that hold the same names. */
  shape: string;
  holdsCode: boolean;
}

/** The groups of folders with one shape that are large enough to be drawn as one. */
export function familiesAmong<Folder>(
  folders: readonly Folder[],
  likenessOf: (folder: Folder) => Likeness,
): Folder[][] {
  if (folders.length < MIN_ALIKE.data) return [];
  const groups = new Map<string, { members: Folder[]; least: number }>();
  for (const folder of folders) {
    const { shape, holdsCode } = likenessOf(folder);
    const group = groups.get(shape) ?? { members: [], least: holdsCode ? MIN_ALIKE.code : MIN_ALIKE.data };
    group.members.push(folder);
    if (shape) groups.set(shape, group);
  }
  return [...groups.values()].filter(({ members, least }) => members.length >= least).map(({ members }) => members);
}
