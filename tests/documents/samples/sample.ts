<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1">
<context>
    <name>Library</name>
    <message>
        <location filename="library.cpp" line="12"/>
        <source>&amp;Open the door</source>
        <translation type="unfinished"></translation>
    </message>
    <message>
        <source>%1 has borrowed &quot;%2&quot; for %L3 days.</source>
        <comment>a loan</comment>
        <extracomment>%1 is the reader&apos;s name.</extracomment>
        <translation type="unfinished"></translation>
    </message>
    <message numerus="yes">
        <source>You have borrowed %n book(s).</source>
        <translation type="unfinished">
            <numerusform></numerusform>
        </translation>
    </message>
    <message>
        <source>Print the card</source>
        <translation type="vanished"></translation>
    </message>
</context>
<context>
    <name>Terms</name>
    <message>
        <source>&lt;html&gt;&lt;head/&gt;&lt;body&gt;&lt;p&gt;Please read the &lt;b&gt;terms&lt;/b&gt;.&lt;/p&gt;&lt;p&gt;They are short.&lt;/p&gt;&lt;/body&gt;&lt;/html&gt;</source>
        <translation type="unfinished"></translation>
    </message>
</context>
</TS>
