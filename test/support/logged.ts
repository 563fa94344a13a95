import { expect } from 'chai';
import { eventually } from './wait.ts';

/** Waits for a log line with this message, and returns it. */
export function logged(operator, message) {
  return eventually(() => {
    const line = operator.logs.find((entry) => entry.message === message);
    expect(line, `"${message}" in:\n${operator.output}`).to.be.an('object');
    return line;
  });
}
