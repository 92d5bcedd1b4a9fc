/** The go adapter: what its projects look like on disk. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { outlineBy } from './eco-outline.ts';
import type { ProjectSupport } from './eco-types-project.ts';

export const project: ProjectSupport = {
  // What `go test -c` builds.
  generated: { byproducts: [/\.test$/] },
  landmark: 'go.mod',
  outline: outlineBy(['go'], /^(?:func (?:\([^)\n]{0,200}\) )?|type |var |const )([A-Z]\w*)/gm),
  languageServer: {
    name: 'Go',
    preset: 'go',
    sources: /\.go$/,
    settings: /(?:^|\/)go\.(?:mod|sum|work)$/,
    languageId: () => 'go',
    install: 'go install golang.org/x/tools/gopls@latest, and put it on PATH',
    *programs({ locate }) {
      for (const path of locate('gopls')) yield { name: 'gopls', argv: [path], options: { pullDiagnostics: true } };
    },
    env: (temp) => ({ GOPROXY: 'off', GOPLSCACHE: temp }),
    keywords: { declaring: ['func', 'type', 'var', 'const'], other: [] },
  },
  scratch: () => ({
    holdsMembers: (folder) => existsSync(join(folder, 'go.work')),
    settings: [/^go\.(?:mod|work)$/],
  }),
};
