<dashboard version="1.1">
  <label>Feeds</label>
  <row>
    <panel>
      <title>Latest entries</title>
      <table>
        <search>
          <query>`feedpipe_entries` change=new | dedup event_id | head 100 | table _time feed.name title link published</query>
          <earliest>-7d</earliest>
        </search>
      </table>
    </panel>
  </row>
  <row>
    <panel>
      <title>Updates</title>
      <table>
        <search>
          <query>`feedpipe_entries` change=updated | dedup entry_key | head 100 | table _time feed.name title revision link</query>
          <earliest>-7d</earliest>
        </search>
      </table>
    </panel>
  </row>
  <row>
    <panel>
      <title>Volume by feed</title>
      <chart>
        <search>
          <query>`feedpipe_entries` | timechart span=6h dc(event_id) by feed.name</query>
          <earliest>-7d</earliest>
        </search>
        <option name="charting.chart">column</option>
        <option name="charting.chart.stackMode">stacked</option>
      </chart>
    </panel>
    <panel>
      <title>Failing feeds</title>
      <table>
        <search>
          <query>`feedpipe_health` (state=failing OR state=recovered) | dedup feed.name | search state=failing | table _time feed.name error</query>
          <earliest>0</earliest>
        </search>
      </table>
    </panel>
  </row>
</dashboard>
