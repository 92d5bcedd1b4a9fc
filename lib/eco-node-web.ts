/** Which Node packages are web apps, and how they are served. */
import { matchesAny } from './core-glob.ts';
import { dig, parseJson } from './core-json.ts';
import { newNeedsOf, routesShowing } from './eco-node-web-routes.ts';
import type { DevServer, WebAppSupport } from './eco-types-web.ts';

/** Each matches one command of a script, from its program on. */
const FRAMEWORK_SERVERS = [
  /^vite(?: dev| serve)?(?: -.*)?$/,
  /^next(?: dev.*| -.*)?$/,
  /^(?:nuxt|nuxi|astro|remix|react-router|rsbuild|vinxi|svelte-kit) (?:vite:)?dev\b/,
  /^(?:react-scripts|craco|docusaurus) start\b/,
  /^(?:ng|vue-cli-service|webpack|rspack) serve\b/,
  /^webpack-dev-server\b/,
  /^gatsby develop\b/,
  /^parcel(?! build| watch)\b/,
];
/** These only rebuild or test, and never listen. */
const WATCHERS = [
  /^(?:tsc|tsup|tsdown|unbuild|rollup|microbundle|babel|swc|tailwindcss|sass|jest|vitest)\b/,
  /^(?:vite|parcel) (?:build|watch)\b/,
  /^webpack(?: -.*)?$/,
  /^(?:npm|pnpm|yarn|bun) (?:run )?(?:build|test)\b/,
];
/** Apps whose pages need a shell that a browser is not. */
const NATIVE_SHELL = /\b(?:electron|tauri|expo|react-native|wxt|plasmo)\b/;
const BEFORE_PROGRAM = /^(?:(?:cross-env|npx|\w+=(?:"[^"]*"|'[^']*'|\S*)) +)+/;
const CALLED_SCRIPT = /(?:\b(?:npm|pnpm|yarn|bun)(?::| run | )|\brun-[ps] )([\w:-]+)/g;
const ALWAYS_FRONT_END = [
  /\.(?:[jt]sx|vue|svelte|astro|html?|css|s[ac]ss|less)$/i,
  /(?:^|\/)(?:public|static|client|frontend|components|pages|views)\/.*\.(?:m?[jt]s|ejs|pug|hbs|njk)$/,
];
const FRAMEWORK_SOURCE = /\.(?:[cm]?[jt]s|json|mdx)$/;
const NEVER_SERVED = [
  /(?:^|\/)(?:\.|node_modules\/)/,
  /^(?:scripts|docs|bench)\//,
  /\.(?:d\.ts|stories\.\w+)$/,
  /(?:^|\/)(?:package-lock\.json|(?:eslint|prettier|jest|vitest|playwright|cypress)\.config\.\w+)$/,
];

function commandsOf(script: string): string[] {
  const commands = script.split(/&&?|\|\|?|;/).map((command) => command.trim().replace(BEFORE_PROGRAM, ''));
  return commands.filter(Boolean);
}

const isFrameworkServer = (command: string): boolean => matchesAny(command, FRAMEWORK_SERVERS);

function devServerIn(manifestText: string): DevServer | undefined {
  const scripts = dig(parseJson(manifestText), 'scripts');
  const bodyOf = (name = ''): string => String(dig(scripts, name) ?? '');
  // Any other `start` may be meant for production.
  const name = bodyOf('dev')
    ? 'dev'
    : ['start', 'serve'].find((each) => commandsOf(bodyOf(each)).some(isFrameworkServer));
  const body = bodyOf(name);
  const own = commandsOf(body);
  if (!name || NATIVE_SHELL.test(body) || own.every((command) => matchesAny(command, WATCHERS))) return undefined;
  const called = [...body.matchAll(CALLED_SCRIPT)].flatMap(([, script]) => commandsOf(bodyOf(script)));
  const quoted = [...body.matchAll(/["']([^"']+)["']/g)].flatMap(([, text = '']) => commandsOf(text));
  return {
    command: `npm run ${name}`,
    isFramework: [...own, ...called, ...quoted].some(isFrameworkServer),
    onlyServes: own.every(isFrameworkServer) && !bodyOf(`pre${name}`) && !bodyOf(`post${name}`),
  };
}

function isFrontEnd(path: string, { isFramework }: DevServer): boolean {
  if (matchesAny(path, NEVER_SERVED)) return false;
  return matchesAny(path, ALWAYS_FRONT_END) || (isFramework && FRAMEWORK_SOURCE.test(path));
}

export const webApps: WebAppSupport = {
  manifest: 'package.json',
  compiledFolders: ['.next'],
  // Turbopack follows no link out of what it takes for the root.
  envForLinkedPackages: { NEXT_PRIVATE_OUTPUT_TRACE_ROOT: '/' },
  devServerIn,
  isFrontEnd,
  routesShowing,
  newNeedsOf,
};
