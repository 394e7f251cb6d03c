import { AuthenticationError, ProtocolError, ResponseError } from "@platformatic/kafka";

/** `lasting` means that it will not pass until someone mends something. */
export class KafkaError extends Error {
  constructor(
    message: string,
    readonly lasting = false,
    /** The protocol's name for the error, if a broker gave it. */
    readonly code?: string,
  ) {
    super(message);
  }
}

/** An error code in a broker's reply. `subject` says what it is about. */
export function refusal(subject: string, errorCode: number): KafkaError {
  const { apiId, canRetry, message } = new ProtocolError(errorCode);
  return new KafkaError(`${subject}: ${apiId} (${message})`, !canRetry && apiId !== "UNKNOWN_SERVER_ERROR", apiId);
}

function causesOf(error: unknown): Error[] {
  if (!(error instanceof Error)) return [];
  return [error, ...causesOf(error.cause ?? (error as AggregateError).errors?.[0])];
}

/** The library wraps an error many times, and only the innermost says what happened. */
export function connectionFailure(broker: string, error: unknown): KafkaError {
  const causes = causesOf(error);
  const root = causes.at(-1);
  const detail = (root instanceof ProtocolError && root.serverErrorMessage) || root?.message || String(error);
  if (causes.some((cause) => cause instanceof AuthenticationError))
    return new KafkaError(`broker ${broker} refused the login: ${detail}; check username, password and sasl`, true);
  // A broker that expects TLS or a login just hangs up.
  const hint = /^Connection closed/.test(detail) ? "; it is down, or expects other tls or login settings" : "";
  return new KafkaError(`broker ${broker}: ${detail.replace(/\.$/, "")}${hint}`);
}

/** The library throws a whole reply away when one partition fails. The other partitions' answers still count. */
export function replyIn<Reply>(error: unknown): Reply {
  if (error instanceof ResponseError) return error.response as Reply;
  throw error;
}
