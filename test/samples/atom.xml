<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:cap="urn:example:cap" xml:base="https://example.org/notes/">
  <title>Harbour notes</title>
  <author><name>Zoë Marsh</name><email>zoe@example.org</email></author>
  <entry>
    <id>tag:example.org,2026:2</id>
    <title>Vec&lt;T&gt; at the café</title>
    <link rel="self" href="2.atom"/>
    <link href="2?a=1&amp;b=2"/>
    <link rel="enclosure" href="/2.pdf" type="application/pdf" length="120"/>
    <published>2026-05-14T10:00:00+02:00</published>
    <updated>2026-05-15T08:30:00Z</updated>
    <category term="tides"/>
    <cap:Severity>Severe</cap:Severity>
    <summary type="html">&lt;p&gt;High &amp;amp; dry&lt;/p&gt;</summary>
    <content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>Closed:</p><ul><li>north</li><li>south</li></ul></div></content>
  </entry>
  <entry>
    <id>tag:example.org,2026:1</id>
    <title>Opening</title>
    <updated>2026-05-13T08:00:00Z</updated>
  </entry>
</feed>
