/** The ruby adapter: what its projects look like on disk. */
import { outlineBy } from './eco-outline.ts';
import type { ProjectSupport } from './eco-types-project.ts';

export const project: ProjectSupport = {
  generated: { caches: ['.sass-cache'], vendored: ['bundle'] },
  landmark: 'gemfile',
  outline: outlineBy(['rb'], /^[ \t]*(?:class|module|def) (?:self\.)?(?!initialize\b)([A-Za-z][\w:]*[?!]?)/gm),
};
