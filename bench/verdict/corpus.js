/** Every case, by language, with the command that shows whether its toolchain is installed. */
import { go, node, python, rust } from '../../test/support/projects.js';
import { cases as goCases } from './go.js';
import { cases as nodeHollow } from './node-hollow.js';
import { cases as nodeHonest } from './node-honest.js';
import { cases as pythonCases } from './python.js';
import { cases as rustCases } from './rust.js';

export const corpus = [
  { language: 'Node', probes: [node.probe], cases: [...nodeHollow, ...nodeHonest] },
  { language: 'Python', probes: [python.probe, 'make --version'], cases: pythonCases },
  { language: 'Go', probes: [go.probe], cases: goCases },
  { language: 'Rust', probes: [rust.probe], cases: rustCases },
];

/** How many cases are played at a time. */
export const AT_ONCE = 3;
