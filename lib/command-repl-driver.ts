/** The program inside a JavaScript process, and the rewriting that lets it take `import` outside a module. */

/**
 * Reads one JSON string of code a line from descriptor 3, prints the value, and answers there. V8's own console mode
 * gives top-level await and lets a name be declared again. One stream carries all output, so that it keeps its order.
 */
export const DRIVER = String.raw`{
const { stdout, stderr } = process;
const { inspect } = require('node:util');
const session = new (require('node:inspector/promises').Session)();
const channel = new (require('node:net').Socket)({ fd: 3 });
const describe = (value) => value instanceof Error
  ? inspect(value).replace(/\n +at .*(?:node:|\[eval\]).*?( \{)?$/gm, '$1')
  : inspect(value, { depth: 4, maxStringLength: null });
const show = (value) => value === undefined || stdout.write(describe(value) + '\n');
const take = (value) => { take.value = value; };
process.execArgv = [];
stderr.write = stdout.write.bind(stdout);
process.on('uncaughtException', (error) => { process.exitCode = 1; stdout.write('Uncaught ' + describe(error) + '\n'); });
Object.assign(globalThis, { __import: (name, options) => import(name, options), __take: take, __dirname: process.cwd() });
const given = new Set(Object.keys(globalThis));
const run = (expression) => session.post('Runtime.evaluate', { expression, replMode: true, awaitPromise: true });
session.connect();
require('node:readline').createInterface({ input: channel }).on('line', async (line) => {
  const code = JSON.parse(line);
  let ran = await run(code);
  if (/^SyntaxError: Illegal return/.test(ran.result.description)) ran = await run('(async () => {' + code + '\n})()');
  const { objectId } = (await run('__take')).result;
  await session.post('Runtime.callFunctionOn', { objectId, functionDeclaration: 'function (v) { this(v) }', arguments: [ran.result] });
  let failed = Boolean(ran.exceptionDetails);
  try {
    if (failed) throw take.value;
    show(await take.value);
  } catch (error) {
    failed = true;
    stdout.write('Uncaught ' + describe(error) + '\n');
  }
  const { names } = await session.post('Runtime.globalLexicalScopeNames');
  names.push(...Object.keys(globalThis).filter((name) => !given.has(name)));
  stdout.write('', () => channel.write(JSON.stringify({ failed, names }) + '\n'));
});
}`;

/** Comments and strings are matched only so that an `import` inside them is passed over. */
const IMPORTS =
  /\/\/.*|\/\*[\s\S]*?\*\/|(["'`])(?:\\[\s\S]|(?!\1)[^\\])*\1|(?<![\w$.])import(?:(?=\s*\()|\s*(?:([\w$\s,*{}]+?)\bfrom\s*)?("[^"\n]*"|'[^'\n]*')(?:\s*with\s*(\{[^}]*\}))?;?)/g;

function declarations(clause: string, loaded: string): string {
  const patterns = [
    /^\s*([\w$]+)/.exec(clause)?.[1]?.replace(/.+/, '{ default: $& }'),
    /\*\s*as\s+([\w$]+)/.exec(clause)?.[1],
    /\{[^}]*\}/.exec(clause)?.[0].replace(/\s+as\s+/g, ': '),
  ];
  return patterns.map((pattern) => (pattern ? `const ${pattern} = ${loaded};` : '')).join('');
}

/** Turns both forms of `import` into calls, and makes a lone `{ … }` an object rather than a block. */
export function asScript(code: string): string {
  const script = code.replace(IMPORTS, (match, _, clause?: string, name?: string, attributes?: string) => {
    if (!name) return match === 'import' ? '__import' : match;
    const loaded = `await __import(${name}${attributes ? `, { with: ${attributes} }` : ''})`;
    return clause ? declarations(clause, loaded) : `void ${loaded};`;
  });
  return /^\s*\{\s*(?:\.\.\.|[\w$"']+\s*[:,])[^;]*\}\s*$/.test(script) ? `(${script})` : script;
}
