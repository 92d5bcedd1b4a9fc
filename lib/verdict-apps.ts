/** Finds the web apps that a change touches, the routes to look at, and what the change needs and does not have here. */
import { basename, join } from 'node:path';
import { commandEnv } from './command-env.ts';
import { memoize } from './core-memo.ts';
import { listed } from './core-text.ts';
import { isManifest, isTestFile } from './eco-files.ts';
import { isBuilt } from './eco-generated.ts';
import { PACKAGE_SUPPORTS } from './eco-patterns.ts';
import type { AppSources, DevServer, Route, WebAppSupport } from './eco-types-web.ts';
import { namesIn, textOf } from './sys-file.ts';
import type { Case } from './verdict-case.ts';
import { textIn } from './verdict-changes.ts';
import { dependentManifests, folderOf, inFolder, isSample, packageAbove } from './verdict-packages.ts';

export interface App extends DevServer {
  /** Root-relative. It ends in a slash, or is empty. */
  folder: string;
  support: WebAppSupport;
  /** It had no dev server before the change. */
  isNew: boolean;
}

const ENV_FILE = /^\.env(?:\.development)?(?:\.local)?$/;

/** `files` are the project's own. The commands start from the root. */
export async function appsAmong(files: readonly string[], { settings, changed }: Case): Promise<App[]> {
  const supports = await Promise.all(PACKAGE_SUPPORTS.flatMap(({ webApps }) => webApps?.() ?? []));
  return supports.flatMap((support) =>
    files
      .filter((path) => basename(path) === support.manifest && !isTestFile(path))
      .flatMap((manifest) => {
        const server = support.devServerIn(textOf(join(settings.policy.paths.root, manifest)));
        if (!server) return [];
        const folder = folderOf(manifest);
        const change = changed.find(({ path }) => path === manifest);
        const isNew = change !== undefined && !support.devServerIn(textIn(change.before));
        return { ...server, command: inFolder(folder, server.command), folder, support, isNew };
      }),
  );
}

/** Those with changed front-end code of their own, and then those that depend on a package that has some. */
export function touchedApps(apps: readonly App[], files: readonly string[], { settings, changed }: Case): App[] {
  const manifests = files.filter(isManifest);
  const paths = changed.map(({ path }) => path).filter((path) => !isTestFile(path) && !isSample(path));
  const frontEndOf = (app: App): string[] =>
    paths.filter((path) => app.support.isFrontEnd(path.slice(packageAbove(path, manifests).length), app));
  const appFolders = apps.map(({ folder, support }) => folder + support.manifest);
  // The dev script at the top of a monorepo starts every app, so it answers for none of the packages.
  const owns = (app: App, path: string): boolean =>
    packageAbove(path, app.isFramework ? appFolders : manifests) === app.folder && path.startsWith(app.folder);
  const own = apps.filter((app) => frontEndOf(app).some((path) => owns(app, path)));
  const dependsOnChange = (app: App): boolean =>
    app.isFramework &&
    dependentManifests(settings.policy.paths.root, files, frontEndOf(app)).includes(app.folder + app.support.manifest);
  return [...own, ...apps.filter((app) => !own.includes(app) && dependsOnChange(app))];
}

function sourcesOf({ folder }: App, files: readonly string[], { settings, changed }: Case): AppSources {
  const isInside = (path: string): boolean => path.startsWith(folder) && !isTestFile(path);
  const read = memoize((path: string) => textOf(join(settings.policy.paths.root, folder, path)));
  const changes = changed.filter(({ path }) => isInside(path));
  return {
    files: files.filter(isInside).map((path) => path.slice(folder.length)),
    read,
    changed: new Map(changes.map(({ path, before }) => [path.slice(folder.length), textIn(before)])),
  };
}

/** Their files are root-relative. */
export function routesOf(app: App, files: readonly string[], work: Case): Route[] {
  const routes = app.support.routesShowing(sourcesOf(app, files, work));
  return routes.map(({ path, file }) => ({ path, file: app.folder + file }));
}

/** A changed package that the app depends on, and whose built files may be from before the change. */
export function staleBuildOf(app: App, files: readonly string[], { settings, changed }: Case): string | undefined {
  const { root } = settings.policy.paths;
  const manifests = files.filter(isManifest);
  const folders = new Set(changed.map(({ path }) => packageAbove(path, manifests)));
  return [...folders].find((folder) => {
    const manifest = folder + app.support.manifest;
    const isBuiltFirst = namesIn(join(root, folder)).some((name) => isBuilt(`${name}/`));
    return isBuiltFirst && dependentManifests(root, files, [manifest]).includes(app.folder + app.support.manifest);
  });
}

export interface Lacks {
  /** Why any error that is not plainly the code's may come from the surroundings. */
  always: string | undefined;
  /** The same, for an error on the server. */
  onServer: string | undefined;
}

export function lacksOf(app: App, files: readonly string[], work: Case): Lacks {
  const { policy } = work.settings;
  const { variables, callsServices } = app.support.newNeedsOf(sourcesOf(app, files, work));
  const folder = join(policy.paths.root, app.folder);
  const envFiles = namesIn(folder).filter((name) => ENV_FILE.test(name));
  const envText = envFiles.map((name) => textOf(join(folder, name))).join('\n');
  const env = commandEnv(policy, folder);
  const isSet = (name: string): boolean =>
    Boolean(env[name]) || new RegExp(`^(?:export )?${name} *= *["']?[^\\s"']`, 'm').test(envText);
  const unset = variables.filter((name) => !isSet(name));
  return {
    always: unset.length > 0 ? `it reads ${listed(unset)}, which nothing sets here` : undefined,
    onServer: callsServices ? 'its server calls a service, and has no network here' : undefined,
  };
}
