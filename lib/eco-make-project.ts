/** The make adapter: what its projects look like on disk. */
import type { ProjectSupport } from './eco-types-project.ts';

export const project: ProjectSupport = {
  landmark: 'makefile',
  scratch: () => ({ settings: [/^Makefile$/] }),
};
