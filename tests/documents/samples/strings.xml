<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- Shown on the account page. -->
    <string name="app_name" translatable="false">Bookworm</string>
    <string name="title">Your library</string>
    <string name="heading">@string/title</string>
    <string name="greeting">Welcome back, <xliff:g id="name" example="Reader">%1$s</xliff:g>!</string>
    <string name="closed">You can\'t borrow <b>new books</b> today.</string>
    <string name="terms"><![CDATA[Please read the <a href=\"https://example.com/terms\">terms of use</a>.]]></string>
    <string-array name="steps">
        <item>Choose a book.</item>
        <item>Pick it up at the café.</item>
    </string-array>
    <plurals name="loans">
        <item quantity="one">You have borrowed %d book.</item>
        <item quantity="other">You have borrowed %d books.</item>
    </plurals>
</resources>
