/** The jvm adapter: what its projects look like on disk. */
import { join } from 'node:path';
import { outlineBy } from './eco-outline.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import { textOf } from './sys-file.ts';

const PUBLIC_TYPE_OR_METHOD =
  /^[ \t]*public (?:[a-z-]+ ){0,4}?(?:class |@?interface |enum |record |[^=(\n]{1,120} (?=\w+\())(\w+)/gm;

const scratch: ScratchSupport = {
  holdsMembers: (folder) => textOf(join(folder, 'pom.xml')).includes('<modules>'),
  // Maven would run the classes of tests that are gone.
  leftOut: ({ paths }) => paths.filter((path) => path.endsWith('/pom.xml')).map((pom) => join(pom, '../target')),
  settings: [/^pom\.xml$/],
};

export const project: ProjectSupport = {
  generated: { caches: ['.gradle'], bulky: ['target'], byproducts: [/\.class$/] },
  landmark: 'pom.xml',
  outline: outlineBy(['java'], PUBLIC_TYPE_OR_METHOD),
  scratch: () => scratch,
};
