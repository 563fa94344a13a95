import {
  ARCHIVE_MUTANTS,
  MUTANTS,
  RELEASE_MUTANTS,
  STRANGER_MUTANTS,
  TEAM_MUTANTS,
  UNUSED_MUTANTS,
  USE_MUTANTS,
  VOLUME_MUTANTS,
} from './safeguards.ts';

/** These run the source, so a mutant needs neither a build nor a cluster. */
const unit = (...names) => names.map((name) => `test/unit/${name}.test.ts`);

/** Any of the tests may notice. The quickest come first. */
const byAny = (mutants, tests) => mutants.map((mutant) => trial(tests, undefined, ...mutant));
/** Each mutant names the one that must. */
const byNamed = (mutants, tests) => mutants.map((mutant) => trial(tests, ...mutant));

function trial(tests, killer, name, file, safeguard, replacement) {
  return { tests, killer, name, file, safeguard, replacement };
}

/** Every mutant, with the tests that are to catch it. */
export const TRIALS = [
  ...byAny(MUTANTS, unit('work-queue', 'server-clock', 'notice', 'simulation-cascades', 'simulation')),
  ...byAny(ARCHIVE_MUTANTS, unit('simulation-archive')),
  ...byAny(VOLUME_MUTANTS, unit('simulation-volumes')),
  ...byAny(RELEASE_MUTANTS, unit('simulation-releases')),
  ...byNamed(STRANGER_MUTANTS, unit('simulation-strangers')),
  ...byNamed(USE_MUTANTS, unit('simulation-uses')),
  ...byNamed(UNUSED_MUTANTS, unit('simulation-unused')),
  ...byNamed(TEAM_MUTANTS, unit('simulation-rights', 'simulation-teams')),
];
