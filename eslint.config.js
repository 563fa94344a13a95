import { readdirSync } from 'node:fs';
import { builtinModules } from 'node:module';
import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';
import { noCycle } from './scripts/no-cycle.js';

/** The folders of src/. Each imports only from those before it, and those of one line not from each other. */
const ORDER = [
  ['runtime'],
  ['api'],
  ['kube', 'expression'],
  ['queue', 'policy'],
  ['decide', 'convert'],
  ['graph'],
  ['cache', 'archive', 'notify'],
  ['controller', 'preview'],
  ['cli'],
];
const layers = Object.fromEntries(
  ORDER.flatMap((line, index) => line.map((folder) => [folder, ORDER.slice(0, index).flat()])),
);

for (const entry of readdirSync(new URL('src', import.meta.url), { withFileTypes: true })) {
  if (entry.isDirectory() && !(entry.name in layers)) throw new Error(`Add src/${entry.name}/ to ORDER.`);
}

const PURE = ['api', 'expression', 'policy', 'decide', 'convert'];

const writers = {
  regex: '/kube/write/',
  message: 'Only controller/, the default archive, and the commands that must, write to the cluster.',
};
const targetWrites = { regex: '/kube/write/guarded', message: 'Only controller/delete/writer.ts writes to targets.' };
const inputOutput = {
  regex: `^(node:.*|${builtinModules.join('|')})$|/kube/(?!errors)|/queue/|/runtime/(log|metrics)`,
  message: 'This folder is pure: no I/O.',
};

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
    rules: {
      'no-undef': 'error',
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ImportSpecifier[local.name=/^(describe|it|before|after)(Each)?$/]',
          message: "This would hide mocha's function of that name, so that a test or a hook never runs.",
        },
      ],
    },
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
      ...(folder === 'kube' ? [] : [folder === 'controller' ? targetWrites : writers]),
    ]),
  ),
  importRule('src/controller/delete/writer.ts', 'controller', []),
  importRule('src/archive/{stores/secrets.ts,restore/**}', 'archive', [targetWrites]),
  // These send what the user asks for, with the user's rights.
  importRule('src/cli/{extend/postpone,freeze,rbac/tenant}.ts', 'cli', []),
);
