/**
 * A small reader of Seatbelt profiles, which says what one allows. Loaded into a program with SEATBELT_ARGUMENTS set, it
 * also holds some of Node's calls to that profile. It shows that the rules say what we mean, not that macOS reads them so.
 */
const fs = require('node:fs');
const net = require('node:net');
const { resolve } = require('node:path');

/** Lists become arrays, and strings `{ text }`. */
function parse(source) {
  const stack = [[]];
  for (const [token] of source.matchAll(/[()]|#?"[^"]*"|[^\s()"]+/g)) {
    if (token === '(') stack.push([]);
    else if (token === ')') stack.at(-2).push(stack.pop());
    else stack.at(-1).push(token.endsWith('"') ? { text: token.replace(/^#?"|"$/g, '') } : token);
  }
  if (stack.length !== 1) throw new Error('a bracket is not closed');
  return stack[0];
}

function matches([kind, ...rest], subject, parameters) {
  const inner = (filter) => matches(filter, subject, parameters);
  const value = Array.isArray(rest[0]) ? parameters.get(rest[0][1]?.text) : (rest[0].text ?? rest[0]);
  const { path } = subject;
  if (kind === 'require-all') return rest.every(inner);
  if (value === undefined) throw new Error(`${kind} has no value`);
  if (kind === 'literal') return path === value;
  if (kind === 'subpath') return path === value || path?.startsWith(`${value}/`) === true;
  if (kind === 'regex') return path !== undefined && new RegExp(value).test(path);
  if (kind === 'sysctl-name-prefix') return subject['sysctl-name']?.startsWith(value) === true;
  if (kind !== 'remote' && kind !== 'local') return subject[kind] === value;
  if (value === 'unix-socket') return inner(rest[1]);
  const [host, port] = rest[1].text.split(':');
  if (host !== '*' && host !== 'localhost') throw new Error(`${host} is not a host that Seatbelt takes`);
  const isHost = host === '*' || subject.host === '127.0.0.1';
  return subject.port !== undefined && isHost && (port === '*' || Number(port) === subject.port);
}

/** `args` are those of `sandbox-exec`. Gives a function from an operation and its subject to whether that is allowed. */
function profileOf(args) {
  const definitions = args.filter((arg) => arg.startsWith('-D')).map((arg) => /^-D(\w+)=(.*)$/s.exec(arg).slice(1));
  const parameters = new Map(definitions);
  const rules = parse(args[args.indexOf('-p') + 1]);
  return (operation, given = {}) => {
    const subject = typeof given === 'string' ? { path: given } : given;
    // The rules for the operation itself come before those for its family, wherever they stand.
    for (const name of [operation, operation.replace(/-[a-z]+$/, '*'), 'default']) {
      const rule = rules.findLast((each) => {
        const filters = each.filter(Array.isArray);
        return (
          each.includes(name) && (filters.length === 0 || filters.some((one) => matches(one, subject, parameters)))
        );
      });
      if (rule) return rule[0] === 'allow';
    }
    throw new Error('the profile has no default');
  };
}

/** `leak` is an operation to let through, with the end of the paths for which it is, as in `file-write-data .git/written`. */
function enforce(args, leak) {
  const allows = profileOf(args);
  const [leaked, ending = ''] = leak.split(' ');
  const refusal = () => Object.assign(new Error('EPERM: operation not permitted'), { code: 'EPERM' });
  const calls = { writeFileSync: 'file-write-data', readFileSync: 'file-read-data', renameSync: 'file-write-unlink' };
  for (const [name, operation] of Object.entries(calls)) {
    const original = fs[name];
    fs[name] = (file, ...rest) => {
      const path = typeof file === 'string' && resolve(file).replace(/^\/(?:tmp|var)\//, '/private$&');
      if (path && !allows(operation, path) && !(operation === leaked && path.endsWith(ending))) throw refusal();
      return original(file, ...rest);
    };
  }
  const { connect } = net.Socket.prototype;
  net.Socket.prototype.connect = function (...given) {
    const [{ host, port }] = given.flat();
    if (leaked === 'network-outbound' || allows('network-outbound', { host, port: Number(port) }))
      return connect.apply(this, given);
    this.connecting = true;
    process.nextTick(() => this.destroy(refusal()));
    return this;
  };
}

const { SEATBELT_ARGUMENTS, SEATBELT_LEAK = '' } = process.env;
if (SEATBELT_ARGUMENTS) enforce(fs.readFileSync(SEATBELT_ARGUMENTS, 'utf8').split('\0'), SEATBELT_LEAK);

module.exports = { profileOf };
