/** Fonts that draw a symbol where a letter is stored: in Symbol, `m` is μ, and 5 μg must not read as 5 mg. */

/** Each key is a character's code, and its value holds the symbols from that code on. A space is a gap. */
type SymbolRanges = Record<number, string>;

const FONTS: ReadonlyMap<string, SymbolRanges> = new Map<string, SymbolRanges>([
  [
    'symbol',
    {
      33: '!∀#∃%&∋()∗+,−./0123456789:;<=>?',
      64: '≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_',
      96: '‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼',
      160: '€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵',
      192: 'ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓',
      224: '◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭',
    },
  ],
  [
    'wingdings',
    {
      33: '✏✂✁',
      40: '☎✆✉',
      54: '⌛⌨',
      62: '✇✍',
      65: '✌👌👍👎☜☞☝☟✋☺😐☹💣☠⚐',
      81: '✈☼💧❄',
      108: '●❍■□☐❑❒⬧⧫◆❖⬥⌧',
      128: '⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿',
      158: '·•▪○',
      164: '◉◎ ▪☐ ✦★✶✴✹✵',
      215: '⮘➢',
      223: '←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳',
      251: '✗✓☒☑',
    },
  ],
  ['wingdings 2', { 42: '☐', 79: '✗✓☒☑☒☒', 163: '☐' }],
  ['wingdings 3', { 33: '←→↑↓', 112: '▲▼△▽◀▶◁▷' }],
  ['webdings', { 51: '◀▶▲▼', 97: '✓ ☐', 103: '■', 110: '●', 114: '✗' }],
  ['marlett', { 97: '✓✓', 114: '✗' }],
  ['zapfdingbats', { 51: '✓✔✕✖✗✘', 72: '★', 108: '●❍■❏❐❑❒▲▼◆' }],
  ['mt extra', {}],
]);

/** Office also stores the symbol with code N as this private character plus N. */
const PRIVATE_START = 0xf000;
const PRIVATE_SYMBOL = /[\uf020-\uf0ff]/g;
const ANY_SYMBOL = /[!-\xff\uf020-\uf0ff]/g;
const SPACE = 32;
/** The bullet of Symbol, which lists use far more than any other font uses that code. */
const BULLET = 183;

function symbolFor(character: string, font: string): string {
  const code = character.charCodeAt(0) % PRIVATE_START;
  if (code === SPACE) return ' ';
  const ranges = FONTS.get(font.toLowerCase());
  if (!ranges && code === BULLET) return '•';
  for (const [first, symbols] of Object.entries(ranges ?? {})) {
    const symbol = [...symbols][code - Number(first)];
    if (symbol?.trim()) return symbol;
  }
  return `[unknown symbol: ${font || 'code'} ${code.toString(16).toUpperCase()}]`;
}

/** What `text` shows in that font. A symbol that is not known is named, so that it cannot pass for a letter. */
export function inFont(text: string, font = ''): string {
  const pattern = FONTS.has(font.toLowerCase()) ? ANY_SYMBOL : PRIVATE_SYMBOL;
  return text.replace(pattern, (character) => symbolFor(character, font));
}
