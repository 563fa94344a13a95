import winston from 'winston';
import { printable } from './printable.ts';

export const LOG_LEVELS = ['error', 'warn', 'info', 'debug'] as const;
export const LOG_FORMATS = ['json', 'text'] as const;

const GATHER_FOR = 25;

export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFormat = (typeof LOG_FORMATS)[number];
export type Fields = Readonly<Record<string, string | number | boolean | undefined>>;
export type Log = Record<LogLevel, (message: string, fields?: Fields) => void>;

const LINES: Record<LogFormat, (time: string, level: LogLevel, message: string, fields?: Fields) => string> = {
  json: (time, level, message, fields) => JSON.stringify({ time, level, message, ...fields }),
  text(time, level, message, fields = {}) {
    const pairs = Object.entries(fields).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${quoted(value)}`,
    );
    return [time, level.toUpperCase().padEnd(5), message, ...pairs].join(' ');
  },
};

export function createLog(threshold: LogLevel, format: LogFormat, stream: NodeJS.WriteStream = process.stdout): Log {
  const line = winston.format.printf(({ level, message, fields }) =>
    printable(LINES[format](new Date().toISOString(), level as LogLevel, String(message), fields as Fields)),
  );
  const logger = winston.createLogger({
    level: threshold,
    format: line,
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- winston types its own transports as interfaces.
    transports: new winston.transports.Stream({ stream, eol: '\n' }),
  });
  const at = (level: LogLevel) => (message: string, fields?: Fields) => {
    if (!logger.isLevelEnabled(level)) return;
    gatherOutput(stream);
    logger.log({ level, message, fields });
  };
  return { error: at('error'), warn: at('warn'), info: at('info'), debug: at('debug') };
}

export function withFields(log: Log, common: Fields): Log {
  const at = (level: LogLevel) => (message: string, fields?: Fields) => log[level](message, { ...common, ...fields });
  return { error: at('error'), warn: at('warn'), info: at('info'), debug: at('debug') };
}

/** In a backlog, a system call for each line costs as much as the DELETE that it tells of. */
function gatherOutput(stream: NodeJS.WriteStream): void {
  if (stream.writableCorked > 0) return;
  stream.cork();
  setTimeout(() => stream.uncork(), GATHER_FOR);
}

function quoted(value: unknown): string {
  return typeof value === 'string' && /^[\w./:-]+$/.test(value) ? value : JSON.stringify(value);
}
