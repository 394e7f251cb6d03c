<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/">
  <channel>
    <title>Harbour notes</title>
    <link>https://example.org/</link>
    <item>
      <guid isPermaLink="false">note-2</guid>
      <title>Fish &amp;amp; &lt;b&gt;chips&lt;/b&gt; at the café</title>
      <link>/2</link>
      <pubDate>Thu, 14 May 2026 04:00:00 EDT</pubDate>
      <author>zoe@example.org (Zoë Marsh)</author>
      <category>tides</category>
      <enclosure url="https://example.org/2.mp3" type="audio/mpeg" length="120"/>
      <description>High &lt;i&gt;and&lt;/i&gt; dry</description>
      <content:encoded><![CDATA[<table><tr><td>north</td><td>4 m</td></tr><tr><td>south</td><td>3 m</td></tr></table>]]></content:encoded>
    </item>
    <item>
      <guid>https://example.org/1</guid>
      <title>Opening</title>
      <dc:date>2026-05-13T08:00:00Z</dc:date>
      <dc:creator>Ann Reed</dc:creator>
    </item>
  </channel>
</rss>
