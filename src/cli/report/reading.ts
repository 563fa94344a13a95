import type { Report } from '../../preview/report/report.ts';
import { describeGap } from '../scan-output.ts';

/** What came of reading one cluster. */
export interface Reading {
  readonly name: string;
  /** Absent in a Pod. */
  readonly context: string | undefined;
  /** Absent if nothing could be read. */
  readonly report: Report | undefined;
  readonly problem: string | undefined;
}

export function notesOf({ report }: Reading): string[] {
  return report ? [...report.notes, ...report.gaps.map(describeGap)] : [];
}
