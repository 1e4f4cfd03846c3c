<?xml version="1.0" encoding="UTF-8"?>
<catalogue xmlns:its="http://www.w3.org/2005/11/its" its:version="2.0" xml:lang="en">
  <plant xml:id="rose">
    <code its:translate="no">red rose</code>
    <name>The red rose</name>
    <care>Water the <term its:withinText="yes">young roses</term> at the café.</care>
    <picture src='rose.png'></picture>
  </plant>
</catalogue>
