<advocate>
<content inputData="/dev/audio-in" outputData="/dev/audio-out"/>
<service destinationClass="SpeechRecognition" returnContent="false" returnMetadata="true"/>
<service destinationClass="MachineTranslation" returnContent="false" returnMetadata="true"/>
<service destinationClass="TextToSpeech" returnContent="true" returnMetadata="true"/>
</advocate>
