const mends: Record<string, string> = {
  NotAllowedError: 'The microphone is blocked. Allow it for this site, and call again.',
  NotFoundError: 'No microphone was found. Connect one, and call again.',
  NotReadableError: 'The microphone cannot be opened. Close what else is using it, and call again.',
};

/** Asks for the microphone, and fails in words that a visitor can act on. */
export async function openMicrophone(): Promise<MediaStream> {
  if (!isSecureContext) {
    throw new Error('Browsers give the microphone only to secure pages. Open this page over HTTPS, or on localhost.');
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, noiseSuppression: true, channelCount: 1 } });
  } catch (cause) {
    const mend = cause instanceof DOMException ? mends[cause.name] : undefined;
    throw mend ? new Error(mend, { cause }) : cause;
  }
}
