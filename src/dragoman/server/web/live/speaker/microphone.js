// Opening the microphone, and saying plainly why that failed.

const CAUSES = {
  NotAllowedError: "The microphone was not allowed. Allow it beside the address bar, and start again.",
  NotFoundError: "No microphone was found. Plug one in, and start again.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

export const INSECURE =
  "Browsers give the microphone only to localhost or to HTTPS, and this page is neither. " +
  "Open it on the server's own machine, or start the server with --certificate.";

export async function openMicrophone(onChunk, onLost) {
  if (!isSecureContext) throw new Error(INSECURE);
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } }).catch((error) => {
    throw new Error(CAUSES[error.name] ?? `The microphone could not be opened: ${error.message}.`);
  });
  let context = new AudioContext({ sampleRate: 16000 });
  let source;
  const close = () => (stream.getTracks().forEach((track) => track.stop()), context.close());
  try {
    source = context.createMediaStreamSource(stream);
  } catch {
    // Some browsers do not resample a microphone.
    context.close();
    source = (context = new AudioContext()).createMediaStreamSource(stream);
  }
  await context.audioWorklet.addModule("web/live/speaker/capture.js").catch(() => {
    close();
    throw new Error("The server cannot be reached.");
  });
  const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
  capture.port.onmessage = ({ data }) => onChunk(data);
  source.connect(capture).connect(context.destination);
  stream.getTracks()[0].onended = onLost;
  return { rate: context.sampleRate, close };
}
