const BACKLOG = 'cache/backlog.ts';
const ISSUER = 'policy/evaluate/issuer.ts';
const CASCADE = 'graph/cascade/cascade.ts';
const VERDICT = 'graph/cascade/verdict.ts';
const CHECKS = 'controller/delete/checks.ts';
const GUARDS = 'decide/guards.ts';
const NOTICE = 'policy/evaluate/notice.ts';
const NOTICER = 'controller/notice/noticer.ts';
const RUNNER = 'controller/delete/teardown-runner.ts';
const STEPS = 'controller/delete/steps.ts';
const COLLECTOR = 'controller/archive/collector.ts';
const COPIER = 'controller/archive/copier.ts';
const CASCADES = 'controller/archive/cascade-archiver.ts';
const OBJECTS = 'controller/archive/object-archiver.ts';
const RECORD = 'archive/record.ts';

/** Each takes one safeguard out of src/: a name, a file, what to find there once, and what to put in its place. */
export const MUTANTS = [
  ['no preconditions on a DELETE', 'kube/write/guarded.ts', ', preconditions: guardOf(write)', ''],
  ['no guard on a patch', 'kube/write/guarded.ts', '...guardOf(write), ...change', '...change'],
  ['no keep check', 'decide/protections.ts', '=> summary.traits.keepMark', '=> false'],
  ['no keep check on the namespace', 'policy/evaluate/namespace.ts', 'keepMarkOf(namespace)', 'undefined'],
  ['no keep mark in a cascade', VERDICT, 'holds?.keepMark && `carries', 'false && `carries'],
  ['no GitOps check in a cascade', VERDICT, "  ['GitOpsManaged', managedByGitOps],", ''],
  ['no marked namespace in a cascade', VERDICT, "  ['KeepMark', inMarkedNamespace],", ''],
  ['no time in a cascade', VERDICT, 'if (asked && ', 'if (false && '],
  ['no contents in a cascade', CASCADE, 'this.#takeContents(node);', ''],
  ['no resources in a cascade', CASCADE, 'this.#takeResources(node);', ''],
  ['no volume in a cascade', CASCADE, 'isItsVolume || ', '!isItsVolume && '],
  ['no plain object in a cascade', 'cache/cascades.ts', "collection.roster !== 'none' ||", ''],
  ['no doubt of a second owner in a cascade', 'cache/cascades.ts', 'return isKnown && ', 'return isKnown || '],
  ['no search of a cascade before a Namespace goes', 'cache/inspector.ts', "purpose === 'delete' || !one", '!one'],
  ["no search of a team's cascade", 'cache/inspector.ts', 'if (!inside) await', 'if (false) await'],
  ['no keep check after a conflict in a step', RUNNER, 'current.holds]', 'object.holds]'],
  ['no keep check before a release', 'decide/finalizers.ts', 'if (summary.traits.keepMark)', 'if (false)'],
  ['no confirmation of deletion', 'cache/expectation.ts', 'if (this.#gone) count();', 'this.confirmGone();'],
  ['no confirmation of the policy', CHECKS, '  policyIsUnchanged,', ''],
  ['no confirmation of the namespace', CHECKS, '  namespaceIsUnchanged,', ''],
  ['no test of a blocker', 'cache/finalizer-patches.ts', "typeof match(scope, object) === 'boolean'", 'true'],
  ['no dry run', 'policy/policy.ts', 'dryRun || suspend', 'suspend'],
  ['no halt', GUARDS, 'isFrozen,\n  isHalted,', 'isFrozen,'],
  ['no new verdict when a cascade changes', 'cache/cascades.ts', 'if (!this.#matters(version)) continue;', 'continue;'],
  ['no keepLast', 'decide/protections.ts', '=> amongLast', '=> false'],
  ['no wait before a release', 'decide/finalizers.ts', 'termination.since + wait', 'termination.since'],
  [
    'no protected namespaces',
    'policy/evaluate/scope.ts',
    'return protectedNamespaces.matches(namespace)',
    'return false',
  ],
  ["no use of the server's clock", 'kube/server-clock.ts', 'return this.#believed ? ', 'return false ? '],
  ['no end to a failure in a dry run', 'controller/delete/deleter.ts', " || result.is === 'done'", ''],
  ['no retry of a refused write', 'queue/work-queue.ts', 'this.#delay(key, backoff(', 'void (key, backoff('],
  ['no wait for a sweep', 'controller/delete/deleter.ts', '!view.scope.policy.schedule ||', 'true ||'],
  ['no wait for a tick', 'controller/scheduler.ts', 'now >= this.nextTick', 'now >= this.nextTick - 5000'],
  ['no sweep after an edit', 'controller/scheduler.ts', 'unfinished.length > 0', 'false'],
  ['no bound on a sweep after an edit', 'controller/delete/deleter.ts', 'only?.has(entry.summary.uid)', 'true'],
  ["no end to a dry run's sweep", 'controller/generation.ts', 'previous.context.dryRun || ', ''],
  ['no approval', 'controller/scheduler.ts', 'backlog.approve(sweep.approvedAt);', ''],
  ['no halt needed for an approval', 'api/cleanup-policy.ts', 'isApproval ? setAt : undefined', 'setAt'],
  ['no spec tied to an approval', 'api/cleanup-policy.ts', 'status: currentStatus(stored)', 'status: stored.status'],
  ['no bound on an approval', BACKLOG, 'sum + approved,', 'sum + approved * 1000,'],
  ['no since', 'policy/evaluate/expiry.ts', 'clockStart(from', "clockStart({ from: 'creation' }"],
  ["no test of a condition's status", 'policy/evaluate/start.ts', " && at(condition, 'status') === status", ''],
  ['no zero time', 'policy/evaluate/start.ts', "time > 0 ? time : 'not started'", 'time'],
  ['no rankBy', 'policy/evaluate/rank.ts', 'rankBy ? wholeNumber', 'false ? wholeNumber'],
  ['no join without a restart of the watch', 'kube/reflector.ts', 'this.error && !this.#run', '!this.#run'],
  ["no precedence of the watch over a join's list", 'cache/informer.ts', '!join.watched.has(', '![].includes('],
  ['no teardown', STEPS, 'tearDown, sendDelete]', 'sendDelete]'],
  ['no order of steps', 'graph/teardown/progress.ts', 'steps.find(({ objects })', 'steps.findLast(({ objects })'],
  [
    'no wait for a step',
    'graph/teardown/progress.ts',
    'objects.length > 0',
    'objects.some((o) => !o.summary.termination)',
  ],
  ['no owner for a dependent', 'graph/teardown/steps.ts', 'owners.at(-1) ?? object', 'object'],
  ["no stop for a later step's owner", 'graph/teardown/steps.ts', 'later < 0 ||', 'true ||'],
  ['no withFinalizers', 'graph/teardown/steps.ts', '!step.withFinalizers ||', 'true ||'],
  ['no memory of a DELETE in a step', RUNNER, '=> !summary.termination', '=> true'],
  ['no confirmation of the Namespace before a step', CHECKS, '  teardownIsStillDue,', ''],
  ['no check within a step', RUNNER, 'isStillWanted: permit.coversTeardown', 'isStillWanted: () => true'],
  [
    'no keep check between steps or at the timeout',
    'controller/inspections.ts',
    'record(context, view, entry, inspection.kept);',
    "if (view.teardownOf(entry)) return { is: 'done', inspection }; record(context, view, entry, inspection.kept);",
  ],
  [
    'no confirmation of the policy at the timeout',
    'controller/delete/preflight.ts',
    'if (!reading) continue;',
    "if (!reading || (inspection && 'entry' in write && write.view.teardownOf(write.entry))) continue;",
  ],
  ['no wait for the timeout', RUNNER, 'clock.now() < timesOutAt', 'false'],
  [
    'no turn for a live object before the timeout',
    'graph/teardown/progress.ts',
    'Math.max(last, summary.termination?.since ?? Infinity)',
    'Math.max(last, summary.termination?.since ?? 0)',
  ],
  ['no timeout', RUNNER, 'clock.now() < timesOutAt', 'true'],
  [
    'no new look after a wait that was called off',
    RUNNER,
    'if (!wait) return NOT_YET;',
    'if (!wait) return requeueAfter(LOOK_AGAIN_AFTER);',
  ],
  ['no end to the wait for a step', RUNNER, '() => this.wake(entry)', '() => undefined'],
  ['no stop for a kind that may not be listed', 'graph/teardown/progress.ts', 'needed.length > 0', 'false'],
  ['no stop for a kind that is not served', 'graph/teardown/progress.ts', 'return cause ?', 'return false ?'],
  ['no notice', 'decide/state.ts', 'const noticeAt = policy.notice ?', 'const noticeAt = false ?'],
  ['no uid in a notice', 'api/notice.ts', " || at(json, 'uid') !== uid", ''],
  ['no policy uid in a notice', ISSUER, 'policyUid === this.policyUid && ', ''],
  ['no noticesSince in a notice', ISSUER, ' && noticesSince === this.noticesSince', ''],
  ['no renewal after an unseen edit', 'controller/notice/issuer-tracker.ts', 'if (isUnseen || ', 'if ('],
  ['no renewal after a suspension', 'controller/notice/issuer-tracker.ts', 'known?.pauses.suspend(', 'void ('],
  ['no renewal after a freeze', 'controller/generation.ts', '    this.#followFreezes(now);\n', ''],
  ['no time for a renewed notice', NOTICE, 'renewedAt + Math.min(length, RENEWED_FOR)', 'renewedAt'],
  ['no notices after a restart', 'controller/notice/issuer-tracker.ts', ': issuerOf(stored, clock)', ': undefined'],
  ['no length of a notice', NOTICE, 'placedAt + length', 'placedAt'],
  ['no time for a notice to land', NOTICE, 'ceilToSecond(now + SECOND)', 'ceilToSecond(now - SECOND)'],
  [
    'no withdrawal of a late notice',
    NOTICER,
    ' && placedAtFor(clock.now()) <= (notice.renewedAt ?? notice.placedAt)',
    '',
  ],
  ['no end to a notice at an extension', NOTICE, 'isExtended || ', ''],
  ['no end to a notice that has lapsed', NOTICE, ' || issuer.hasWithdrawn(notice)', ''],
  ['no removal of a notice', 'controller/notice/remover.ts', 'if (isLapsed) this.queue', 'if (false) this.queue'],
  ['no removal of a notice from what is unmatched', 'cache/store.ts', 'has(issuer && policy.notice?.key)', 'false'],
  ['no place in the backlog before a notice ends', BACKLOG, 'view.count(BACKLOG)', "view.count(['due', 'failed'])"],
  ['no halt or freeze for a notice', GUARDS, "action === 'warn' ||", "action === 'warn' || action === 'giveNotice' ||"],
  ['no cap', 'policy/evaluate/deadline.ts', 'return deadline.at > cap ?', 'return false ?'],
  ['no keep mark under a cap', 'policy/evaluate/expiry.ts', 'return unreadable.get(KEEP) ??', 'return undefined ??'],
  ['no not-before', 'policy/evaluate/deadline.ts', 'notBefore > marked.at', 'false'],
  ['no extension inside a Namespace', 'policy/evaluate/expiry.ts', 'until === undefined ||', 'true ||'],
  ['no cap on an extension', 'policy/evaluate/expiry.ts', 'capOf(summary, unextended)', 'Infinity'],
  ['no window', 'controller/scheduler.ts', 'policy.window ?? TOO_LATE', 'TOO_LATE'],
  ['no check of the window as a DELETE leaves', GUARDS, '  isOutsideWindow,', ''],
  ['no end to a teardown outside its window', GUARDS, "action !== 'delete' || sweeps", 'sweeps'],
  ["no request's window beside a tick's", 'controller/scheduler.ts', 'Math.max(at, this.#openedAt ?? at)', 'at'],
  ['no freeze', GUARDS, 'if (!freeze) return undefined;', 'return undefined;'],
  ['no fresh list of freezes', CHECKS, '  freezesAreFresh,', ''],
  ['no age limit on a list of freezes', CHECKS, '...passed(until), isForOneWrite', '...passed(), isForOneWrite'],
  ['no hold by an invalid freeze', 'decide/freezes.ts', 'from: -Infinity', 'from: Infinity'],
  ['no work after a freeze', 'controller/generation.ts', "tell(workers, 'recheck')", 'void workers'],
  ['no end to a sweep that a freeze holds', 'controller/generation.ts', '!this.scheduler.isOpen(', 'false && ('],
];

const BEGUN = 'graph/teardown/begun.ts';
const CLOCK = 'kube/server-clock.ts';

/** By a part of the name of the test in test/unit/simulation-strangers.test.ts that kills them. */
export const STRANGER_MUTANTS = Object.entries({
  // These must be found by generated histories.
  'strangers in a simulated cluster': [
    [
      'a teardown has begun if anything is terminating',
      RUNNER,
      'const error = unlistable(',
      'if (contents.objects.some((one) => one.summary.termination)) this.#recordBeginning(entry, Infinity); const error = unlistable(',
    ],
    ['no test of who wrote a notice', NOTICE, " || notice.writer === 'other'", ''],
    [
      'one reply sets the clock',
      CLOCK,
      '!this.#believed || this.isProvisional',
      '(this.#believed = new Estimate(bounds)).replies++ < 0',
    ],
  ],
  'does not begin outside its window': [
    [
      'a wait is a beginning',
      RUNNER,
      'const waitingSince =',
      'this.#recordBeginning(entry, startedAt); const waitingSince =',
    ],
  ],
  'after a crash once it has begun': [['no record of a teardown', BEGUN, 'this.#byUid.size > 0', 'false']],
  'waits for the next sweep after': [
    [
      'no end to a teardown that was stopped',
      RUNNER,
      ' && view.has(entry, BOUND_FOR_DELETION) && this.hasBegun(entry)',
      '',
    ],
    ['no end to a teardown at an unseen extension', BEGUN, 'dueAt < (', '-Infinity < ('],
  ],
  'a notice that was withdrawn': [
    ['no record of a withdrawal', ISSUER, 'withdrawnNotices.length > 0', 'false'],
    ['no memory of a notice on a bare object', ISSUER, "notice.writer === 'unknown'", 'false'],
  ],
  'an approved backlog': [
    ['no wait for the announced tick', 'policy/evaluate/notice.ts', 'policy.schedule?.next(due - 1) ?? due', 'due'],
    ['no record of an approval', BACKLOG, 'status?.approval;', 'undefined;'],
    ['no names on an approval', BACKLOG, 'uids && new Set(uids)', 'undefined'],
    ['no time on a large approval', BACKLOG, 'since < approval.time + SECOND', 'true'],
    ['no count on a large approval', BACKLOG, 'most: remaining', 'most: Infinity'],
  ],
  'holds up writes': [['no wait while replies disagree', CHECKS, '  timeIsKnown,', '']],
}).flatMap(([test, mutants]) => mutants.map(([name, ...edit]) => [test, `strangers: ${name}`, ...edit]));

/** The same for the archive, which has its own tests. */
export const ARCHIVE_MUTANTS = [
  ['no copy step', STEPS, '[saveCopy, ', '['],
  ['no late changes', STEPS, '[saveLateChanges, ', '['],
  ["no copy before a teardown's DELETE", RUNNER, 'this.archiver?.include(deletion, live)', 'undefined'],
  ["no copy before a teardown's retry", RUNNER, 'this.archiver?.include(deletion, [current])', 'undefined'],
  [
    'no stop for a failed copy',
    'controller/archive/archiver.ts',
    'if (error instanceof Overtaken)',
    'if (error instanceof ArchiveError) return DONE; if (error instanceof Overtaken)',
  ],
  ['no wait for a put', 'archive/writer.ts', 'await store.put(', 'void store.put('],
  ['no version test in a copy', COPIER, ' && object.metadata.resourceVersion === summary.resourceVersion', ''],
  [
    'no new copy after a change',
    OBJECTS,
    'this.#copies.get(entry)?.of.resourceVersion === summary.resourceVersion',
    'true',
  ],
  ['no new copy of changed contents', CASCADES, ' && changesByItself(content)', ''],
  ['no new copy of a changed Namespace', CASCADES, 'this.whole?.version === summary.resourceVersion', 'this.whole'],
  ['no new copy once files have gone', CASCADES, '(await this.copier.writer.holds(copy.stored))', 'true'],
  ['no new copy of an object once its file has gone', OBJECTS, ' && (await writer.holds([earlier]))', ''],
  ['no new copy of contents that may be abandoned', CASCADES, '!mayBeAbandoned && ', ''],
  ['no stop for a kind that may not be saved', CASCADES, 'forbidden.length > 0', 'false'],
  ['no stop for an API that is down', CASCADES, 'if (unavailable[0])', 'if (false)'],
  ["no place for an earlier process's teardown", CASCADES, 'teardown: tearsDown(deletion)', 'teardown: false'],
  ['no place for what a teardown took', CASCADES, '!tearsDown(deletion) && isOutdated', 'isOutdated'],
  [
    'no stop for a copy that a DELETE has overtaken',
    CASCADES,
    'const root = await this.copier.fetch(deletion);',
    'const root = await this.copier.fetch(deletion).catch(() => ({ metadata: {} }));',
  ],
  ['no stop for a copy that another has overtaken', CASCADES, 'other.time >= startedAt', 'false'],
  ['no early time for a slow copy', CASCADES, '{ contents, time, ', '{ contents, '],
  ['no limit on the age of a record at its DELETE', STEPS, ' && archiver?.willLast(entry) !== false', ''],
  ['no pending copy for a finalizer', OBJECTS, ' || !!object.metadata.finalizers?.length', ''],
  ['no pending copy for a propagation', OBJECTS, " || expiry.propagation !== 'Background'", ''],
  ['no wait for a pending object before expiry', COLLECTOR, "fate === 'deleted' || fate === 'unknown'", 'true'],
  [
    'no wait for a stopped teardown before expiry',
    COLLECTOR,
    '!copies.some(({ contents }) => contents?.teardown)',
    'true',
  ],
  ['no wait for an API before expiry', 'archive/fate.ts', 'if (isDown)', 'if (false)'],
  ['no expiry in a full store', COLLECTOR, 'catch {\n      this.#unmarked.set(latest.uid, goneAt);', 'catch {'],
  ['no second look at a copy that was replaced', COLLECTOR, 'copies.length < copiesIn(record).length', 'false'],
  ['no keepFor after a record', RECORD, 'GOES_WITHIN + keepForOf(record)', 'GOES_WITHIN'],
  ['no keepFor after a pending object', RECORD, 'return latest.time + keepForOf(record)', 'return latest.time'],
  ['no expiry after a restart', 'controller/manager.ts', 'collector.start()', 'void collector'],
  ['no expiry of what was just written', COPIER, 'this.collector.expect([file]);', ''],
  ['no expiry after a lost reply', COPIER, 'this.collector.expectStray();', ''],
  ['no report of a store that is down', GUARDS, '  archiveIsDown,', ''],
  ['no report of a failed copy', 'controller/status/ready.ts', 'if (refusal.isNotArchived)', 'if (false)'],
].map(([name, ...edit]) => [`archive: ${name}`, ...edit]);

const HOLDER = 'controller/volumes/holder.ts';
const KEEPER = 'controller/volumes/keeper.ts';
const WITNESS = 'controller/volumes/witness.ts';
const NEXT_STEP = 'graph/volumes/next-step.ts';
const BINDER = 'archive/restore/volumes.ts';

/** The same for volume holds. */
export const VOLUME_MUTANTS = [
  ['no hold', 'controller/delete/deleter.ts', 'archiver && policy.holdsVolumes', 'false'],
  ['no stop for a hold that failed', HOLDER, 'this.#holdAll(deletion).catch(failureOf)', 'Promise.resolve(DONE)'],
  ['no hold on a late claim', STEPS, ' confirmHolds, ', ' '],
  ['no hold before a teardown', STEPS, 'return holder?.hold(deletion);', 'return;'],
  ['no read of the claims', HOLDER, 'if (name) named.push({ name });', ''],
  ['no pass for a volume that retains', HOLDER, "&& ownReclaimPolicy(volume) !== 'Retain'", ''],
  ['no memory of the reclaim policy', HOLDER, 'reclaimPolicy: ownReclaimPolicy(volume)', "reclaimPolicy: 'Retain'"],
  ['no guard on a hold', 'kube/write/guarded.ts', '...guardOf(write), annotations', 'annotations'],
  ['no wait for a DELETE on its way', NEXT_STEP, 'now < until ? { is:', 'false ? { is:'],
  ['no undo', KEEPER, '!(await witness.staysBound(volume, hold, now))', 'true'],
  ['no look at the deletion before an undo', KEEPER, '!(await witness.staysBound(volume, hold, now))', 'false'],
  ['no look at a teardown before an undo', WITNESS, 'deletion.teardown && ', 'false && '],
  ['no wait for the object to go', KEEPER, '!(await witness.hasGone(hold.deletion))', 'false'],
  ['no wait for keepFor', NEXT_STEP, 'if (now < until) return', 'if (false) return'],
  ['no keep mark on a held volume', NEXT_STEP, 'if (marks?.keepMark)', 'if (false)'],
  ['no time mark on a held volume', NEXT_STEP, 'if (marks?.until && ', 'if (false && '],
  ["no test of the claim's uid", NEXT_STEP, 'hold.claimUid !== claim?.uid', 'false'],
  ['no freeze over a hold', KEEPER, 'client.clock.now()) !== undefined', 'client.clock.now()) === null'],
  ['no freeze over a record', COLLECTOR, '!freezeOn(freezes.all,', '!freezeOn([],'],
  ['no wait for a claim that asks', 'graph/volumes/users.ts', 'if (!waiting || ', 'if (true || '],
  ['no end to a restore that was cut off', KEEPER, '!(await witness.isBound(volume))', 'true'],
  ['no reservation by a restore', BINDER, 'now + Math.max(RESERVED_FOR, unstarted ?? 0)', 'now'],
  [
    'no guard on a reservation',
    'kube/write/records.ts',
    '...patch.metadata, uid, resourceVersion',
    '...patch.metadata',
  ],
  ['no stop for a volume that is being reclaimed', BINDER, 'metadata.deletionTimestamp || isGoing', 'false'],
  [
    'no Retain until the claim is bound',
    BINDER,
    "holdPatch('Retain', reserved)",
    'holdPatch(reserved.reclaimPolicy, reserved)',
  ],
  [
    'no reclaim policy after a restore',
    BINDER,
    'holdPatch(hold.reclaimPolicy, undefined)',
    "holdPatch('Retain', undefined)",
  ],
].map(([name, ...edit]) => [`volumes: ${name}`, ...edit]);

const CHECKER = 'cache/uses/use-checker.ts';
const WATCH = 'cache/uses/user-watch.ts';
const SOURCES = 'cache/uses/sources.ts';
const VIEW_USERS = 'cache/uses/view-users.ts';
const PROTECTIONS = 'decide/protections.ts';

/** By a part of the name of the test in test/unit/simulation-uses.test.ts that kills them. */
export const USE_MUTANTS = Object.entries({
  'by the kind Pod keeps its object': [
    ['no InUse protection', PROTECTIONS, "use === 'used'", 'false'],
    ['no end to a use by a built-in object', WATCH, 'this.source.remove(referrer);', ''],
  ],
  'by the kind Widget keeps its object': [
    ['no end to a use by a custom resource', SOURCES, 'this.#users = users;', ''],
  ],
  'if the policy ignores its kind': [
    ['no ignoreUsesBy', 'graph/uses/users.ts', 'return ignoresByName(policy, user) ||', 'return false &&'],
  ],
  'if the object owns the resource': [
    ["no pass for an object's own report", 'graph/uses/mentions.ts', ' && !isItsOwn', ''],
  ],
  "by an operator's label": [['no label of an operator', 'graph/uses/well-known.ts', '  belongsToOperator,\n', '']],
  "of a StatefulSet's claim": [
    ["no pattern for a StatefulSet's claims", 'graph/uses/reference-index.ts', 'of place.patterns', 'of []'],
  ],
  'outlasts the replacement of its Pod': [['no lingering', WATCH, 'LINGER = 5000', 'LINGER = 0']],
  'keeps a finalizer on its object': [
    ['no guard on a release', 'cache/finalizer-patches.ts', 'views.some(mayBeUsed)', 'false'],
  ],
  'finds a custom resource that came just before the deadline': [
    ['no search before a write', CHECKS, '  usersAreFresh,', ''],
    ['no search after the deadline', CHECKER, 'get(namespace, since, fits)', 'get(namespace, -Infinity, fits)'],
    ['no fresh list of a custom kind', CHECKER, 'informer.search(source, startedAt)', 'informer.search(source, 0)'],
  ],
  'finds a resource of a kind that came': [['no check for new kinds', CHECKER, '.some(isNew)', '.some(() => false)']],
  'a read of discovery that was under way': [
    ['no second read of discovery', CHECKER, 'discovery.read(startedAt)', 'discovery.read(0)'],
  ],
  'a silent watch of the kind Pod': [
    ['no list of a namespace', CHECKER, '=> this.#verify(source, namespace)', '=> Promise.resolve()'],
    ['no relist after a missed use', WATCH, 'missed.some(isNews)', 'false'],
  ],
  'a silent watch of the kind Ingress': [
    ['no list of what refers across namespaces', CHECKER, 'this.#verify(source, undefined)', 'Promise.resolve()'],
  ],
  'while the use by the one before it lingers': [
    ['no doubt of a lingering user', WATCH, '- LINGER >= startedAt', '> 0'],
  ],
  'that is matched only after a search': [['no search for a newcomer', CHECKER, 'covers >= serial', 'true']],
  'for an object that has long been due': [
    ['no end to a search', CHECKER, 'atLeast: 2000, atMost: 10_000', 'atLeast: 60_000, atMost: 60_000'],
  ],
  'while lists of Pods get 500': [['no stop at a failed list of a built-in kind', WATCH, 'throw error;', 'return;']],
  'while lists of Widgets get 500': [
    ['no stop at a failed list of a custom kind', SOURCES, 'return this.error === undefined', 'return true'],
    ['no wait for the users to be in sync', 'cache/policy-views.ts', 'view.users?.isCurrent ?? true', 'true'],
  ],
  'counts nothing as due before every kind has been read': [
    ['no keep while uses are unknown', PROTECTIONS, "use === 'unknown'", 'false'],
  ],
  'while an aggregated API is down': [
    ['no keep while an API is down', VIEW_USERS, ' && sources.unavailable.length === 0', ''],
    ['no check for an API that has just gone down', CHECKER, 'served.unavailable.length > 0', 'false'],
  ],
  'a kind that discovery leaves out': [
    ['no list of a missing kind', 'kube/discovery.ts', 'return [...omitted];', 'return [];'],
  ],
  'lets paced writes through if': [
    ['no repeat of a lapsed search', CHECKER, '? until : this.#searchFor(entry)', '? until : until'],
  ],
  'seen while another kind could not be read': [
    ['no void notice while out of sync', 'controller/notice/remover.ts', ' || view.users?.useOf(entry)', ''],
  ],
}).flatMap(([test, mutants]) => mutants.map(([name, ...edit]) => [test, `uses: ${name}`, ...edit]));

const UNUSED = 'policy/evaluate/unused.ts';
const UNUSED_SINCE = 'api/unused-since.ts';
const UNUSED_RECORDER = 'controller/clocks/unused-recorder.ts';
const USE_WATCHES = 'policy/evaluate/use-watches.ts';

/** Likewise for the time for which an object is unused. */
export const UNUSED_MUTANTS = Object.entries({
  'begins a minute after it was made': [
    ['no first minute', UNUSED, 'summary.createdAt + SECOND + SETTLES_FOR', 'summary.createdAt'],
  ],
  'begins a minute after a long use ends': [['no minute after a use', UNUSED, 'usedUntil + SETTLES_FOR', 'usedUntil']],
  'begins again after a use': [
    ['no removal of a void annotation', UNUSED_RECORDER, '? null : undefined', '? undefined : undefined'],
  ],
  'begins again after an edit, under a new notice': [
    ['no time of a change', 'policy/evaluate/unused-clock.ts', 'Math.max(sinceStart, changedAt)', 'sinceStart'],
  ],
  'an edit that leaves no time': [
    ['no doubt of a change that has no time', UNUSED, 'isChangedWithoutTrace(former, clock)', 'false'],
  ],
  'is void after an outage': [['no end to a watch', USE_WATCHES, 'Math.max(ttl / 4, 5 * SECOND)', 'ttl * 8']],
  'runs on through an outage': [['no heartbeat in status', USE_WATCHES, 'if (!isRecorded || ', 'if (true || ']],
  'is void after a suspension': [
    ['no doubt of what is older than the watch', UNUSED, 'record.since >= earliest', 'record.since >= settledAt'],
  ],
  'is shown as void': [
    ['no review in a long break', UNUSED_RECORDER, 'isInLongBreak && !this.#isInLongBreak', 'false'],
  ],
  'written back while no operator runs': [
    ['no check of who wrote the annotation', UNUSED_SINCE, " && writerOf(object, key) !== 'other'", ''],
  ],
  'the annotation of another object': [
    ["no check of the object's uid", UNUSED_SINCE, " || at(json, 'uid') !== uid", ''],
  ],
  'spares a minute after a use that ended while no operator ran': [
    ['no minute under watch', 'decide/guards.ts', '  mayJustHaveBeenUsed,\n', ''],
  ],
  'is taken off an object that no longer matches': [
    ['no memory of what is unmatched', 'cache/store.ts', ' || has(policy.unusedKey)', ''],
  ],
  'of a Namespace begins when it becomes empty': [
    ['no use from inside', 'cache/store.ts', "cascade?.kept && cascade.kept.reason !== 'Unreadable'", 'false'],
  ],
}).flatMap(([test, mutants]) => mutants.map(([name, ...edit]) => [test, `unused: ${name}`, ...edit]));

const ORDER = 'graph/releases/order.ts';

export const RELEASE_MUTANTS = [
  ['no round for custom resources', ORDER, 'isCustom(kind) || finalizers.some(isThirdParty)', 'false'],
  ['no wait of the records', ORDER, 'rounds.filter((round) => round.length > 0)', '[rounds.flat().reverse()]'],
  ['no look for a later revision', 'cache/release-reader.ts', 'revisionOf(record) > revision', 'false'],
  ['no word of a half-deleted release', RUNNER, "itself.some(isLeft) ? 'stopped'", "false ? 'stopped'"],
  ['no record of a deploy', 'policy/evaluate/redeployed.ts', 'canRecord && updated !== ledger', 'false'],
  ["no deploy of a Namespace's contents", 'policy/evaluate/redeployed.ts', '[...others, ', '['],
].map(([name, ...edit]) => [`releases: ${name}`, ...edit]);

const RIGHTS = 'controller/tenants/rights-reader.ts';
const TENANT = 'controller/tenants/tenant.ts';

/** Likewise for teams' own policies. */
export const TEAM_MUTANTS = Object.entries({
  'acts as its account': [
    ['no impersonation', 'kube/client.ts', '{ ...request, as: user }', 'request'],
    ['no caches of its own', 'controller/manager.ts', 'account: tenant.account', 'account: this.#own.account'],
    ['no release of a namespace', 'controller/tenants/tenants.ts', 'tenant.account.stop();', ''],
    ['no end to its timers', 'cache/informer-manager.ts', '[this.#deadlines, ', '['],
  ],
  'stops the write for an object that it had listed': [['no probe before a write', CHECKS, '  teamMayStillRead,', '']],
  'again after a second': [['no end to a probe', RIGHTS, 'REUSE_FOR = 1000', 'REUSE_FOR = 5000']],
  'that came within that second': [['no probe for a newer version', RIGHTS, 'probe.versions >= versions', 'true']],
  'keeps out of status': [
    [
      'no probe before status',
      'controller/status/recorder.ts',
      'this.source.confirm()?.catch(toApiError)',
      'undefined',
    ],
    ['no counts withheld', 'cache/policy-views.ts', ' && !isWithheld(view)', ''],
  ],
  'shows within 30 s': [['no short watch', 'controller/tenants/limits.ts', 'WATCH_SECONDS = 20', 'WATCH_SECONDS = 60']],
  'on a host that it does not allow': [['no list of hosts', 'controller/account.ts', 'home, channelHosts)', 'home)']],
  'in a protected namespace': [
    ['no protected namespaces', 'cache/targets.ts', '!protectedNamespaces.matches(tenant)', 'true'],
  ],
  'if it names a cluster-scoped kind': [
    ['no refusal of a cluster-scoped kind', 'policy/reach.ts', 'if (outside) {', 'if (false) {'],
  ],
  '21st policy': [['no quota', TENANT, 'new PolicyQuota(LIMITS.policies)', 'new PolicyQuota(Infinity)']],
}).flatMap(([test, mutants]) => mutants.map(([name, ...edit]) => [test, `teams: ${name}`, ...edit]));
