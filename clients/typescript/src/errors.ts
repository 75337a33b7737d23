/** Anything that a call can throw, apart from the reason of a signal that you abort. */
export class MemadminError extends Error {
  override name = this.constructor.name;
}

/** No reply came, even after retries. A write may or may not have been carried out. */
export class ConnectionFailed extends MemadminError {}
export class TimedOut extends ConnectionFailed {}

/** The server said no. Thrown itself for a code that has no class. */
export class ApiError extends MemadminError {
  constructor(
    readonly code: string,
    readonly detail: string,
    readonly status: number,
    readonly requestId: string | null,
  ) {
    super(detail);
  }
}

export class Unauthorized extends ApiError {}
export class Forbidden extends ApiError {}
export class NotFound extends ApiError {}
export class Conflict extends ApiError {}
export class TooLarge extends ApiError {}
export class Invalid extends ApiError {}
export class RateLimited extends ApiError {}
export class Unavailable extends ApiError {}

/** The write policy turned a well-formed write away. Carry on without it. */
export class Refused extends ApiError {}
export class QueueFull extends Refused {}
export class InstructionFromOutside extends Refused {}
export class RuleFromOutside extends Refused {}
export class PreviouslyRejected extends Refused {}
export class Erased extends Refused {}
export class OwnerPaused extends Refused {}
export class SourceBlocked extends Refused {}

export const ERRORS_BY_CODE: ReadonlyMap<string, typeof ApiError> = new Map([
  ["unauthorized", Unauthorized],
  ["forbidden", Forbidden],
  ["not_found", NotFound],
  ["conflict", Conflict],
  ["too_large", TooLarge],
  ["invalid", Invalid],
  ["rate_limited", RateLimited],
  ["unavailable", Unavailable],
  ["queue_full", QueueFull],
  ["instruction_from_outside", InstructionFromOutside],
  ["rule_from_outside", RuleFromOutside],
  ["previously_rejected", PreviouslyRejected],
  ["erased", Erased],
  ["owner_paused", OwnerPaused],
  ["source_blocked", SourceBlocked],
]);
