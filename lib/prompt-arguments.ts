/** Puts what was typed after `/NAME` into the text of a skill or a command, as each agent spells the places for it. */

const WORD = /(?:"[^"]*"|(?<!\w)'[^']*'|\S)+/g;
const QUOTED = /"([^"]*)"|(?<!\w)'([^']*)'/g;
const PLACEHOLDER_KINDS = [
  /\\(?<escaped>\$(?:\d|ARGUMENTS))/,
  /\$ARGUMENTS\[(?<index>\d+)\]/,
  /(?<all>\$ARGUMENTS|\{\{args\}\})/,
  /\$(?<position>\d)(?!\d|[.,]\d)/, // but not a price, such as $1.50
  /\$\{input:(?<input>[\w-]+)[^}]*\}/,
  /\$(?<name>[A-Za-z_]\w*)/,
];
const PLACEHOLDER = new RegExp(PLACEHOLDER_KINDS.map(({ source }) => source).join('|'), 'g');

/** `declared` names the arguments in their order. One pass is made, so that what was typed stays as it was typed. */
export function fillArguments(body: string, typed: string, declared = ''): string {
  const words = (typed.match(WORD) ?? []).map((word) => word.replace(QUOTED, '$1$2'));
  const named = new Map((declared.match(/[^\s,]+/g) ?? []).map((name, at) => [name, words[at] ?? '']));
  for (const word of words) {
    const [, name, value = ''] = /^(\w+)=(.*)$/s.exec(word) ?? [];
    if (name) named.set(name, value);
  }
  // Claude Code now counts from $0. Codex, and the commands written for it earlier, count from $1.
  const first = /(?<!\\)\$0(?![.,]?\d)/.test(body) ? 0 : 1;
  return body.replace(PLACEHOLDER, (whole, ...rest) => {
    const { escaped, index, all, position, input, name }: Record<string, string | undefined> = rest.at(-1);
    if (all) return typed;
    if (index) return words[Number(index)] ?? whole;
    if (position) return words[Number(position) - first] ?? whole;
    return escaped ?? named.get(input ?? name ?? '') ?? whole;
  });
}
