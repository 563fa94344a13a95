import { expect } from 'chai';

/** Whatever the operator asks as somebody else, it asks as a team's ServiceAccount, inside that team's namespace. */
export function expectConfined({ audit, account }) {
  const events = audit(({ user, impersonatedUser }) => user.username === account.name && impersonatedUser);
  for (const { impersonatedUser, objectRef, requestURI } of events) {
    const [, namespace] = /^\/apis?\/(?:[^/]+\/){1,2}namespaces\/([^/]+)\/./.exec(requestURI) ?? [];
    const isTeams = impersonatedUser.username === `system:serviceaccount:${namespace}:kubesweep-tenant`;
    // A stuck Pod is explained by its Node, if the team may read that.
    expect(isTeams || objectRef?.resource === 'nodes', `${impersonatedUser.username}: ${requestURI}`).to.equal(true);
  }
}

/** Where only teams have policies, the operator itself touches these alone. */
export function expectOnlyImpersonated({ audit, account }) {
  const own = audit(
    ({ user, impersonatedUser, objectRef }) => user.username === account.name && !impersonatedUser && objectRef,
  );
  const isOwn = ({ objectRef: { apiGroup, resource, namespace }, verb, requestObject }) =>
    apiGroup === 'kubesweep.io' ||
    namespace === 'kubesweep-system' ||
    (resource === 'namespaces' && ['get', 'list', 'watch'].includes(verb)) ||
    (resource === 'persistentvolumes' && verb === 'list') ||
    (resource === 'events' && (!requestObject || requestObject.involvedObject.kind.endsWith('CleanupPolicy')));
  expect(own.filter((event) => !isOwn(event)).map(({ requestURI }) => requestURI)).to.eql([]);
}
