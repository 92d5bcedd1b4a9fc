/** Writes an equation of Word or PowerPoint on one line. Its letters alone would make ½ into 12. */
import { child, childrenNamed, type Xml } from './core-xml.ts';
import { setting, switchOf } from './media-office-parts.ts';
import { inScript, type Script } from './media-runs.ts';

/** Gives the text inside an element, with any structures in it written out. */
type TextReader = (node: Xml) => string;

interface Structure {
  node: Xml;
  /** The text of the first argument with that name. */
  argument(name: string): string;
  /** The text of each argument with that name, of the structure or of one of its rows. */
  items(name: string, row?: Xml): string[];
  /** A character that the structure's properties may set. */
  sign(name: string, otherwise: string): string;
}

const grouped = (text: string): string => (/^(?:[\d.,]*|\p{L})$/u.test(text) ? text : `(${text})`);
const script = (text: string, kind: Script): string => (text ? inScript(text, kind) : '');
const scripts = ({ argument }: Structure): string =>
  script(argument('sub'), 'lowered') + script(argument('sup'), 'raised');

function withScripts(structure: Structure): string {
  const base = structure.argument('e');
  const isOneTerm = /^(?:[\p{L}\d.,]*|\([^()]*\)|\[[^[\]]*\])$/u.test(base);
  return (isOneTerm ? base : `(${base})`) + scripts(structure);
}

function fraction({ node, argument }: Structure): string {
  const bar = setting(node, 'fPr', 'type') === 'noBar' ? ' atop ' : '/';
  return `(${grouped(argument('num'))}${bar}${grouped(argument('den'))})`;
}

function matrix({ node, items }: Structure): string {
  const rows = childrenNamed(node, 'mr').map((row) => items('e', row).join(', '));
  return `[${rows.join('; ')}]`;
}

function bar({ node, argument }: Structure): string {
  return `${setting(node, 'barPr', 'pos') === 'top' ? 'overline' : 'underline'}(${argument('e')})`;
}

function box({ node, argument }: Structure): string {
  const isStruck = ['strikeH', 'strikeBLTR', 'strikeTLBR'].some((name) => switchOf(node, 'borderBoxPr', name));
  return isStruck ? `~~${argument('e')}~~` : argument('e');
}

const WRITERS: ReadonlyMap<string, (structure: Structure) => string> = new Map(
  Object.entries<(structure: Structure) => string>({
    f: fraction,
    sSup: withScripts,
    sSub: withScripts,
    sSubSup: withScripts,
    sPre: (structure) => scripts(structure) + structure.argument('e'),
    rad: ({ argument }) => `${argument('deg') ? `root[${argument('deg')}]` : '√'}(${argument('e')})`,
    d: ({ sign, items }) => sign('begChr', '(') + items('e').join(sign('sepChr', '|')) + sign('endChr', ')'),
    nary: (structure) => `${structure.sign('chr', '∫')}${scripts(structure)} ${grouped(structure.argument('e'))}`,
    func: ({ argument }) => `${argument('fName')}(${argument('e')})`,
    limLow: ({ argument }) => argument('e') + script(argument('lim'), 'lowered'),
    limUpp: ({ argument }) => argument('e') + script(argument('lim'), 'raised'),
    acc: ({ argument, sign }) => grouped(argument('e')) + sign('chr', '\u0302'),
    groupChr: ({ argument, sign }) => `${sign('chr', '⏟')}(${argument('e')})`,
    bar,
    borderBox: box,
    m: matrix,
    eqArr: ({ items }) => items('e').join('; '),
    oMathPara: ({ items }) => items('oMath').join('\n'),
  }),
);

/** Nothing if the element is no structure of an equation. */
export function mathText(node: Xml, readText: TextReader): string | undefined {
  // PowerPoint wraps a whole equation in an element that has the name of a matrix.
  if (node.name === 'm' && !child(node, 'mr')) return undefined;
  return WRITERS.get(node.name)?.({
    node,
    argument: (name) => childrenNamed(node, name).map(readText).join(''),
    items: (name, row) => childrenNamed(row ?? node, name).map(readText),
    sign: (name, otherwise) => setting(node, `${node.name}Pr`, name) ?? otherwise,
  });
}
