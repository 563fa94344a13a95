/*
 * Prints every command and flag on standard error as the program ends, those that --help hides too. The commands are
 * out of reach inside the bundle, but each is an EventEmitter that listens for its own options.
 */
import { EventEmitter } from 'node:events';
import { writeSync } from 'node:fs';

let program;
const { on } = EventEmitter.prototype;
EventEmitter.prototype.on = function (event, listener) {
  if (event === 'option:version') program = this;
  return on.call(this, event, listener);
};

function* describeOption(option) {
  const { long, short, required, variadic, mandatory, argChoices = [], description } = option;
  // A default that is applied after parsing shows only in the help text.
  const usual = option.defaultValue ?? /\(default: (\S+)\)/.exec(description)?.[1];
  for (const flag of [long, short].filter(Boolean)) {
    yield `${flag} takes ${required ? 'a value' : 'no value'}`;
    if (variadic) yield `${flag} takes several values`;
    if (!mandatory) yield `${flag} is optional`;
    for (const choice of argChoices) yield `${flag} takes ${choice}`;
    if (usual !== undefined) yield `${flag} defaults to ${usual}`;
  }
}

function* describeCommand(command) {
  yield 'is a command';
  for (const option of command.options) yield* describeOption(option);
  for (const child of command.commands) for (const fact of describeCommand(child)) yield `${child.name()} ${fact}`;
}

process.on('exit', () => writeSync(2, JSON.stringify([...describeCommand(program)])));
