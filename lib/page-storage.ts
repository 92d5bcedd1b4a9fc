/// <reference lib="dom" />
/** Carries a site's cookies and storage from one tab to the next, so that a login lasts. They are kept in memory only. */
import type { JsonObject } from './core-json.ts';
import { callSource, inPage, type Tab } from './page-tab.ts';
import type { Scope } from './sys-scope.ts';

type Entries = [name: string, value: string][];

export interface SiteStorage {
  cookies: JsonObject[];
  local: Entries;
  session: Entries;
}

const noStorage = (): Map<number, SiteStorage> => new Map();

/** What the model's looks have left, by the port of the server. */
export const keptStorage = (scope: Scope): Map<number, SiteStorage> => scope.once(noStorage);

export function holdsAnything(storage: SiteStorage | undefined): boolean {
  return Object.values(storage ?? {}).some((list) => list.length > 0);
}

/** Runs in the page. */
function fillStorage(origin: string, local: Entries, session: Entries): void {
  // After a redirect, what the first page has stored since must stay.
  if (location.origin !== origin || localStorage.length + sessionStorage.length > 0) return;
  for (const [name, value] of local) localStorage.setItem(name, value);
  for (const [name, value] of session) sessionStorage.setItem(name, value);
}

/** Runs in the page. */
function storageAt(origin: string): Omit<SiteStorage, 'cookies'> | undefined {
  if (location.origin !== origin) return undefined;
  return { local: Object.entries(localStorage), session: Object.entries(sessionStorage) };
}

/** Has `load` open the URL with the storage in place. The site may since have moved to another port or host name. */
export async function loadWithStorage<Loaded>(
  tab: Tab,
  url: URL,
  { cookies, local, session }: SiteStorage,
  load: () => Promise<Loaded>,
): Promise<Loaded> {
  for (const { name, value, path, secure, httpOnly, sameSite, expires, session: isForSession } of cookies) {
    const lifetime = isForSession ? {} : { expires };
    await tab.send('Network.setCookie', {
      url: url.origin,
      name,
      value,
      path,
      secure,
      httpOnly,
      sameSite,
      ...lifetime,
    });
  }
  const source = callSource({ main: fillStorage }, [url.origin, local, session]);
  const script = await tab.send('Page.addScriptToEvaluateOnNewDocument', { source, worldName: 'acuvo' });
  const loaded = await load();
  // Otherwise a page that logs out and reloads would be logged in again.
  await tab.send('Page.removeScriptToEvaluateOnNewDocument', script);
  return loaded;
}

/** Absent if the tab has left the site. */
export async function readStorage(tab: Tab, origin: string): Promise<SiteStorage | undefined> {
  const stored = await inPage(tab, { main: storageAt }, origin);
  const { cookies } = await tab.send('Network.getAllCookies');
  return stored && { ...stored, cookies: cookies as JsonObject[] };
}
