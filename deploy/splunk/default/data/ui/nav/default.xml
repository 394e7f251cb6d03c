<nav>
  <view name="feeds" default="true"/>
  <view name="alerts"/>
  <view name="search"/>
</nav>
