import { readdirSync } from 'node:fs';
import { builtinModules } from 'node:module';
import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';
import { noCycle } from './scripts/no-cycle.js';

/** A preview is made of the same parts as the operator's decisions. */
const JUDGING = [
  'time',
  'api',
  'policy',
  'evaluate',
  'kube',
  'contents',
  'cache',
  'usage',
  'teardown',
  'blockers',
  'archive',
];

/** What each folder of src/ may import. docs/architecture.md gives the reasons. */
const layers = {
  time: [],
  telemetry: [],
  api: ['time'],
  kube: ['time', 'api'],
  policy: ['time', 'api'],
  convert: ['time', 'api', 'policy'],
  evaluate: ['time', 'api', 'policy'],
  contents: ['time', 'api', 'policy', 'evaluate', 'kube'],
  usage: ['time', 'api', 'policy', 'evaluate', 'kube', 'contents'],
  cache: ['time', 'api', 'policy', 'evaluate', 'kube', 'usage'],
  teardown: ['time', 'api', 'policy', 'evaluate', 'kube', 'contents'],
  blockers: ['time', 'api', 'policy', 'evaluate', 'kube', 'contents', 'cache'],
  notify: ['time', 'api', 'kube', 'telemetry'],
  archive: ['time', 'api', 'policy', 'kube'],
  restore: ['time', 'api', 'evaluate', 'kube', 'archive'],
  report: JUDGING,
  scan: [...JUDGING, 'report'],
  controller: [...JUDGING, 'notify', 'telemetry'],
};
layers.cli = Object.keys(layers);

for (const entry of readdirSync(new URL('src', import.meta.url), { withFileTypes: true })) {
  if (entry.isDirectory() && !(entry.name in layers)) throw new Error(`Add src/${entry.name}/ to the layers.`);
}

const PURE = ['time', 'api', 'policy', 'convert', 'evaluate'];

const writers = {
  regex: '/kube/write/',
  message: 'Only controller/, the default archive, and the commands that must, write to the cluster.',
};
const targetWrites = { regex: '/kube/write/guarded', message: 'Only controller/delete/writer.ts writes to targets.' };
const inputOutput = { regex: `^(node:.*|${builtinModules.join('|')})$`, message: 'This folder is pure: no I/O.' };

function importRule(files, folder, extra) {
  const closed = Object.keys(layers).filter((other) => other !== folder && !layers[folder].includes(other));
  const patterns = closed.map((other) => ({
    regex: `^(\\.\\./)+${other}/`,
    message: `${folder}/ may not import ${other}/.`,
  }));
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns: [...patterns, ...extra] }] } };
}

export default ts.config(
  { ignores: ['dist', '.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { curly: ['error', 'multi-line'] } },
  {
    files: ['src/**/*.ts', 'scripts/**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ['test/**/*.ts'],
    extends: [ts.configs.recommended],
    languageOptions: { globals: globals.mocha },
    // No compiler reads the tests.
    rules: { 'no-undef': 'error' },
  },
  {
    files: ['src/**/*.ts'],
    plugins: { local: { rules: { 'no-cycle': noCycle } } },
    rules: { 'local/no-cycle': 'error' },
  },
  {
    files: ['src/**/*.ts'],
    ignores: ['src/kube/write/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ImportExpression[source.value=/^\\.\\./]',
          message: 'Import other folders statically, where the layers are checked.',
        },
        {
          selector:
            "ObjectExpression:has(> [key.name='path']) > [key.name='verb'][value.value=/^(create|update|patch|delete)$/]",
          message: 'Only kube/write/ builds a write request.',
        },
      ],
    },
  },
  ...Object.keys(layers).map((folder) =>
    importRule(`src/${folder}/**`, folder, [
      ...(PURE.includes(folder) ? [inputOutput] : []),
      ...(folder === 'kube' ? [] : [['controller', 'restore'].includes(folder) ? targetWrites : writers]),
    ]),
  ),
  importRule('src/controller/delete/writer.ts', 'controller', []),
  importRule('src/archive/stores/secrets.ts', 'archive', [targetWrites]),
  // These send what the user asks for, with the user's rights.
  importRule('src/cli/{extend/postpone,freeze,rbac/tenant}.ts', 'cli', []),
);
