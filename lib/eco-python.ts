/** The adapter for Python: what its projects look like on disk. Its commands and its tests have files of their own. */

import { commands } from './eco-python-commands.ts';
import { packages } from './eco-python-packages.ts';
import { tests } from './eco-python-tests.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import { SYSTEM } from './sys-platform.ts';

const COMPILED = /\.py[co]$/;

const project: ProjectSupport = {
  generated: {
    installed: ['__pypackages__', '.eggs', '.ipynb_checkpoints'],
    caches: ['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.tox', '.nox', '.hypothesis'],
    // A virtualenv and a conda environment
    markers: ['pyvenv.cfg', 'conda-meta'],
    packageCaches: ['__pycache__'],
    bulky: ['venv', '.venv', '__pycache__'],
    buildTrees: [/\.egg-info$/, 'htmlcov'],
    vendored: ['__pypackages__'],
    rebuildable: ['env', /\.egg-info$/, COMPILED],
    byproducts: [COMPILED],
  },
  landmark: 'pyproject.toml',
  outline: outlineBy(['py'], /^(?:async def|def|class) ([A-Za-z]\w*)/gm),
  languageServer: {
    name: 'Python',
    preset: 'python',
    sources: /\.pyi?$/,
    settings: /(?:^|\/)(?:pyrightconfig\.json|pyproject\.toml)$/,
    languageId: () => 'python',
    install: 'npm install -g pyright',
    *programs({ locate }) {
      const name = 'pyright-langserver';
      const virtualenvs = ['.venv', 'venv', 'env'].map((folder) => `${folder}/${SYSTEM.virtualenv.programs}`);
      const local = [...virtualenvs, 'node_modules/.bin'];
      for (const path of locate(name, local)) yield { name, argv: [path, '--stdio'] };
    },
    keywords: { declaring: ['def', 'class'], other: ['self'] },
  },
  packages,
  source: async () => (await import('./eco-python-source.ts')).source,
  scratch: async () => (await import('./eco-python-scratch.ts')).scratch,
};

export const python: Ecosystem = { name: 'python', project, commands, tests };
